//go:build !purego

#include "textflag.h"

// FIND marks in X8 the bytes of X0 that are in the set X4..X7.
#define FIND \
	MOVO    X0, X1 \
	MOVO    X0, X2 \
	MOVO    X0, X3 \
	PCMPEQB X4, X0 \
	PCMPEQB X5, X1 \
	PCMPEQB X6, X2 \
	PCMPEQB X7, X3 \
	POR     X1, X0 \
	POR     X3, X2 \
	POR     X2, X0 \
	POR     X0, X8

// Every length is covered by pieces that may overlap, so no byte outside s is
// read or written.
//
// func copyFind(dst unsafe.Pointer, s string, set *Special) bool
TEXT ·copyFind(SB), NOSPLIT, $0-33
	MOVQ  dst+0(FP), DI
	MOVQ  s_base+8(FP), SI
	MOVQ  s_len+16(FP), CX
	MOVQ  set+24(FP), AX
	MOVOU 0(AX), X4
	MOVOU 16(AX), X5
	MOVOU 32(AX), X6
	MOVOU 48(AX), X7
	PXOR  X8, X8
	CMPQ  CX, $16
	JA    long
	CMPQ  CX, $8
	JB    below8
	MOVQ  (SI), X0
	MOVQ  -8(SI)(CX*1), X1
	MOVQ  X0, (DI)
	MOVQ  X1, -8(DI)(CX*1)
	PUNPCKLQDQ X1, X0
	JMP   last

below8:
	CMPQ   CX, $4
	JB     below4
	MOVL   (SI), X0
	MOVL   -4(SI)(CX*1), X1
	MOVL   X0, (DI)
	MOVL   X1, -4(DI)(CX*1)
	PUNPCKLLQ X1, X0
	PSHUFD $0x44, X0, X0
	JMP    last

below4:
	TESTQ   CX, CX
	JZ      done
	MOVQ    CX, R8
	SHRQ    $1, R8
	MOVBLZX (SI), AX
	MOVBLZX (SI)(R8*1), BX
	MOVBLZX -1(SI)(CX*1), DX
	MOVB    AX, (DI)
	MOVB    BX, (DI)(R8*1)
	MOVB    DX, -1(DI)(CX*1)
	IMUL3L  $0x101, AX, AX
	SHLL    $16, BX
	SHLL    $24, DX
	ORL     BX, AX
	ORL     DX, AX
	MOVL    AX, X0
	PSHUFD  $0, X0, X0
	JMP     last

long:
	SUBQ $16, CX
	XORQ BX, BX

loop:
	MOVOU (SI)(BX*1), X0
	MOVOU X0, (DI)(BX*1)
	FIND
	ADDQ  $16, BX
	CMPQ  BX, CX
	JB    loop
	MOVOU (SI)(CX*1), X0
	MOVOU X0, (DI)(CX*1)

last:
	FIND

done:
	PMOVMSKB X8, AX
	TESTL    AX, AX
	SETNE    ret+32(FP)
	RET
