//go:build !purego

#include "textflag.h"

// These are the kernels of scan_amd64.s in AVX-512, with the same registers.
// Masked loads and VPCOMPRESSB replace its hard-to-predict branches.

DATA indexes<>+0(SB)/8, $0x0706050403020100
DATA indexes<>+8(SB)/8, $0x0f0e0d0c0b0a0908
DATA indexes<>+16(SB)/8, $0x1716151413121110
DATA indexes<>+24(SB)/8, $0x1f1e1d1c1b1a1918
DATA indexes<>+32(SB)/8, $0x2726252423222120
DATA indexes<>+40(SB)/8, $0x2f2e2d2c2b2a2928
DATA indexes<>+48(SB)/8, $0x3736353433323130
DATA indexes<>+56(SB)/8, $0x3f3e3d3c3b3a3938
GLOBL indexes<>(SB), RODATA|NOPTR, $64

// START puts the indexes of 64 bytes in Z9, 64 in R12 and all ones in R14.
#define START \
	VMOVDQU64 indexes<>(SB), Z9 \
	MOVL      $64, R12          \
	MOVQ      $-1, R14          \
	XORL      BX, BX            \
	XORL      R8, R8

// LOAD puts the next 64 bytes, or those that are left, in Z2, and marks them in K1.
#define LOAD \
	MOVQ       DX, R11       \
	SUBQ       BX, R11       \
	CMPQ       R11, R12      \
	CMOVQGT    R12, R11      \
	BZHIQ      R11, R14, R11 \
	KMOVQ      R11, K1       \
	VMOVDQU8.Z (SI)(BX*1), K1, Z2

// EQUAL marks in K2 the bytes of Z2 that equal Z0 or Z1.
#define EQUAL \
	VPCMPEQB Z0, Z2, K1, K2 \
	VPCMPEQB Z1, Z2, K1, K3 \
	KORQ     K3, K2, K2

#define SIXTEEN(from, at) \
	VPMOVZXBD from, Z4   \
	VPADDD    Z5, Z4, Z4 \
	VMOVDQU32 Z4, at(R10)

#define NEXT(lane, at) VEXTRACTI32X4 $lane, Z3, X4; SIXTEEN(X4, at)

// FIRST and REST store the offsets of the bits in K2, which AX also holds:
// the first 16, and those from 16 on.
#define FIRST \
	VPCOMPRESSB  Z9, K2, Z3      \
	VPBROADCASTD BX, Z5          \
	LEAQ         (DI)(R8*4), R10 \
	POPCNTQ      AX, R11         \
	ADDQ         R11, R8         \
	SIXTEEN(X3, 0)

#define REST \
	NEXT(1, 64)   \
	CMPQ R11, $32 \
	JLE  flat     \
	NEXT(2, 128)  \
	NEXT(3, 192)  \
flat:

// func find512(dst []uint32, s string, a, b byte) (n, scanned int)
TEXT ·find512(SB), NOSPLIT, $0-64
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), R9
	MOVQ s_base+24(FP), SI
	MOVQ s_len+32(FP), DX
	MOVBLZX a+40(FP), AX
	MOVBLZX b+41(FP), CX
	VPBROADCASTB AX, Z0
	VPBROADCASTB CX, Z1
	SUBQ $64, R9
	START

loop:
	CMPQ  BX, DX
	JGE   end
	CMPQ  R8, R9
	JGT   full
	LOAD
	EQUAL
	KMOVQ K2, AX
	FIRST
	CMPQ  R11, $16
	JLE   flat
	REST
	ADDQ  $64, BX
	JMP   loop

end:
	MOVQ DX, BX

full:
	VZEROUPPER
	MOVQ R8, n+48(FP)
	MOVQ BX, scanned+56(FP)
	RET

// func edges512(dst []uint32, s string, c *Class) (n, scanned int)
TEXT ·edges512(SB), NOSPLIT, $0-64
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), R9
	MOVQ s_base+24(FP), SI
	MOVQ s_len+32(FP), DX
	MOVQ c+40(FP), AX
	VMOVDQU64 32(AX), Z0 // Class.member, in four parts
	VMOVDQU64 96(AX), Z1
	VMOVDQU64 160(AX), Z6
	VMOVDQU64 224(AX), Z7
	SUBQ $64, R9
	START
	XORL R13, R13 // whether the previous byte is a member

loop:
	CMPQ      BX, DX
	JGE       end
	CMPQ      R8, R9
	JGT       full
	LOAD
	VPMOVB2M  Z2, K2
	VMOVDQA64 Z2, Z8
	VPERMI2B  Z1, Z0, Z2
	VPERMI2B  Z7, Z6, Z8
	VMOVDQU8  Z8, K2, Z2
	VPTESTMB  Z2, Z2, K1, K2
	KMOVQ     K2, AX
	LEAQ      (R13)(AX*2), CX
	MOVQ      AX, R13
	SHRQ      $63, R13
	XORQ      CX, AX
	KMOVQ     AX, K2
	FIRST
	REST
	ADDQ      $64, BX
	JMP       loop

end:
	MOVQ DX, BX

full:
	VZEROUPPER
	MOVQ R8, n+48(FP)
	MOVQ BX, scanned+56(FP)
	RET
