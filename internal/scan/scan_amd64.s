//go:build !purego

#include "textflag.h"

// Registers: SI text, DX its length, BX offset of the current 64 bytes,
// DI destination, R8 entries stored, R9 the most entries that leave Room,
// AX the current mask.

// EQUAL marks in AX the 64 bytes at R10 that equal Y0 or Y1.
#define EQUAL \
	VMOVDQU   (R10), Y2    \
	VMOVDQU   32(R10), Y3  \
	VPCMPEQB  Y0, Y2, Y4   \
	VPCMPEQB  Y0, Y3, Y5   \
	VPCMPEQB  Y1, Y2, Y2   \
	VPCMPEQB  Y1, Y3, Y3   \
	VPOR      Y4, Y2, Y2   \
	VPOR      Y5, Y3, Y3   \
	VPMOVMSKB Y2, AX       \
	VPMOVMSKB Y3, CX       \
	SHLQ      $32, CX      \
	ORQ       CX, AX

// MEMBER32 marks the members among 32 bytes. Y0 and Y1 are the nibble tables,
// Y6 holds 0x80s, Y7 0x0fs, and Y8 the bit for each high nibble. VPSHUFB gives
// 0 for a byte with its top bit set, which picks between the tables.
#define MEMBER32(at, out) \
	VMOVDQU   at, Y2     \
	VPXOR     Y6, Y2, Y3 \
	VPSRLW    $4, Y2, Y4 \
	VPSHUFB   Y2, Y0, Y2 \
	VPSHUFB   Y3, Y1, Y3 \
	VPAND     Y7, Y4, Y4 \
	VPOR      Y3, Y2, Y2 \
	VPSHUFB   Y4, Y8, Y4 \
	VPAND     Y4, Y2, Y2 \
	VPCMPEQB  Y4, Y2, Y2 \
	VPMOVMSKB Y2, out

#define MEMBER \
	MEMBER32((R10), AX)   \
	MEMBER32(32(R10), CX) \
	SHLQ $32, CX          \
	ORQ  CX, AX

// MASK applies TEST to the next 64 bytes. Fewer may be left. It then reads past
// them if that stays within their page, which cannot fault, and otherwise the
// 64 bytes that end where they do.
#define MASK(TEST) \
	LEAQ  (SI)(BX*1), R10      \
	MOVQ  DX, R11              \
	SUBQ  BX, R11              \
	CMPQ  R11, $64             \
	JLT   tail                 \
	TEST                       \
	JMP   masked               \
tail:                          \
	XORL  R12, R12             \
	MOVL  R10, CX              \
	ANDL  $4095, CX            \
	CMPL  CX, $4032            \
	JLE   load                 \
	LEAQ  -64(R10)(R11*1), R10 \
	SUBQ  R11, R12             \
load:                          \
	TEST                       \
	SHRXQ R12, AX, AX          \
	BZHIQ R11, AX, AX          \
masked:

#define ONE(at) \
	TZCNTQ AX, CX  \
	BLSRQ  AX, AX  \
	ADDL   BX, CX  \
	MOVL   CX, at(R10)

#define FOUR(at) ONE(at); ONE(at+4); ONE(at+8); ONE(at+12)

// FLATTEN stores the offsets of the bits in AX. Storing them in groups, with
// junk after the last, avoids a hard-to-predict branch for each.
#define FLATTEN \
	LEAQ    (DI)(R8*4), R10 \
	POPCNTQ AX, R11         \
	ADDQ    R11, R8         \
	FOUR(0)                 \
	CMPQ    R11, $4         \
	JLE     flat            \
	FOUR(16)                \
	FOUR(32)                \
	CMPQ    R11, $12        \
	JLE     flat            \
	FOUR(48)                \
	CMPQ    R11, $16        \
	JLE     flat            \
more:                       \
	FOUR(64)                \
	FOUR(80)                \
	FOUR(96)                \
	ADDQ    $48, R10        \
	TESTQ   AX, AX          \
	JNZ     more            \
flat:

// func find(dst []uint32, s string, a, b byte) (n, scanned int)
TEXT ·find(SB), NOSPLIT, $0-64
	CMPB ·level(SB), $1
	JEQ  4(PC)
	JLT  2(PC)
	JMP  ·find512(SB)
	JMP  ·findPortable(SB)
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), R9
	MOVQ s_base+24(FP), SI
	MOVQ s_len+32(FP), DX
	MOVBLZX a+40(FP), AX
	MOVBLZX b+41(FP), CX
	VMOVD AX, X0
	VMOVD CX, X1
	VPBROADCASTB X0, Y0
	VPBROADCASTB X1, Y1
	SUBQ $64, R9
	XORL BX, BX
	XORL R8, R8

loop:
	CMPQ BX, DX
	JGE  end
	CMPQ R8, R9
	JGT  full
	MASK(EQUAL)
	FLATTEN
	ADDQ $64, BX
	JMP  loop

end:
	MOVQ DX, BX

full:
	VZEROUPPER
	MOVQ R8, n+48(FP)
	MOVQ BX, scanned+56(FP)
	RET

// func match(dst []uint64, s string, a, b byte)
TEXT ·match(SB), NOSPLIT, $0-42
	CMPB ·level(SB), $0
	JNE  2(PC)
	JMP  ·matchPortable(SB)
	MOVQ dst_base+0(FP), DI
	MOVQ s_base+24(FP), SI
	MOVQ s_len+32(FP), DX
	MOVBLZX a+40(FP), AX
	MOVBLZX b+41(FP), CX
	VMOVD AX, X0
	VMOVD CX, X1
	VPBROADCASTB X0, Y0
	VPBROADCASTB X1, Y1
	XORL BX, BX

loop:
	CMPQ BX, DX
	JGE  end
	MASK(EQUAL)
	MOVQ AX, (DI)
	ADDQ $8, DI
	ADDQ $64, BX
	JMP  loop

end:
	VZEROUPPER
	RET

DATA tables<>+0(SB)/8, $0x8080808080808080
DATA tables<>+8(SB)/8, $0x0f0f0f0f0f0f0f0f
DATA tables<>+16(SB)/8, $0x8040201008040201
GLOBL tables<>(SB), RODATA|NOPTR, $24

// func edges(dst []uint32, s string, c *Class) (n, scanned int)
TEXT ·edges(SB), NOSPLIT, $0-64
	CMPB ·level(SB), $1
	JEQ  4(PC)
	JLT  2(PC)
	JMP  ·edges512(SB)
	JMP  ·edgesPortable(SB)
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), R9
	MOVQ s_base+24(FP), SI
	MOVQ s_len+32(FP), DX
	MOVQ c+40(FP), AX
	VBROADCASTI128 (AX), Y0
	VBROADCASTI128 16(AX), Y1
	VPBROADCASTQ tables<>+0(SB), Y6
	VPBROADCASTQ tables<>+8(SB), Y7
	VPBROADCASTQ tables<>+16(SB), Y8
	SUBQ $64, R9
	XORL BX, BX
	XORL R8, R8
	XORL R13, R13 // whether the previous byte is a member

loop:
	CMPQ BX, DX
	JGE  end
	CMPQ R8, R9
	JGT  full
	MASK(MEMBER)
	LEAQ (R13)(AX*2), CX
	MOVQ AX, R13
	SHRQ $63, R13
	XORQ CX, AX
	FLATTEN
	ADDQ $64, BX
	JMP  loop

end:
	MOVQ DX, BX

full:
	VZEROUPPER
	MOVQ R8, n+48(FP)
	MOVQ BX, scanned+56(FP)
	RET
