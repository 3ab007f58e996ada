//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// Registers: SI text, R8 starts, R9 ends, DX their length, BX the index, AX the offset in
// text, DI the next free exception, X0 the pattern, R10 its length, R11 a bit for each of
// its bytes.

#define LOAD_ARGUMENTS \
	MOVQ    p+0(FP), AX             \
	MOVQ    text_base+8(FP), SI     \
	MOVQ    starts_base+24(FP), R8  \
	MOVQ    starts_len+32(FP), DX   \
	MOVQ    ends_base+48(FP), R9    \
	MOVQ    exceptions+72(FP), DI   \
	VMOVDQU pattern_text(AX), X0    \
	MOVQ    pattern_length(AX), R10 \
	MOVL    $-1, R11                \
	BZHIL   R10, R11, R11           \
	XORL    BX, BX

#define BROADCAST(byte, x, y) \
	MOVL         $byte, AX \
	VMOVD        AX, x     \
	VPBROADCASTB x, y

#define MATCH_PATTERN \
	MOVL      (R8)(BX*4), AX     \
	VPCMPEQB  (SI)(AX*1), X0, X4 \
	VPMOVMSKB X4, CX             \
	ANDNL     R11, CX, CX        \
	JNZ       exception          \
	ADDQ      R10, AX

// END_ROW stores AX as the row's end, and continues or returns.
#define END_ROW \
	MOVL AX, (R9)(BX*4)        \
	INCQ BX                    \
test:                          \
	CMPQ BX, DX                \
	JLT  row                   \
	SUBQ exceptions+72(FP), DI \
	MOVQ DI, count+80(FP)      \
	VZEROUPPER                 \
	RET                        \
exception:                     \
	MOVB BX, (DI)              \
	INCQ DI                    \
	INCQ BX                    \
	JMP  test

// func matchStrings(p *pattern, text string, starts, ends []uint32, exceptions *[windowCapacity]uint8) (count int)
TEXT ·matchStrings(SB), NOSPLIT, $0-88
	CMPB ·hasAVX2(SB), $0
	JNE  2(PC)
	JMP  ·matchStringsPortable(SB)
	LOAD_ARGUMENTS
	BROADCAST(0x02, X1, Y1)
	BROADCAST(0x20, X2, Y2)
	BROADCAST(0x5c, X3, Y3)
	JMP  test

nextChunk:
	ADDQ $32, AX
	JMP  chunk

row:
	MATCH_PATTERN

chunk:
	// A byte XOR 2 is at most 0x20 if it is a quote or a control character.
	VMOVDQU   (SI)(AX*1), Y4
	VPXOR     Y1, Y4, Y5
	VPCMPEQB  Y3, Y4, Y4
	VPMINUB   Y2, Y5, Y6
	VPCMPEQB  Y5, Y6, Y5
	VPOR      Y5, Y4, Y4
	VPMOVMSKB Y4, CX
	TZCNTL    CX, CX
	JCS       nextChunk
	LEAQ      1(AX)(CX*1), AX
	CMPB      -1(SI)(AX*1), $0x22
	JNE       exception
	END_ROW

// func matchNumbers(p *pattern, text string, starts, ends []uint32, exceptions *[windowCapacity]uint8) (count int)
TEXT ·matchNumbers(SB), NOSPLIT, $0-88
	CMPB ·hasAVX2(SB), $0
	JNE  2(PC)
	JMP  ·matchNumbersPortable(SB)
	LOAD_ARGUMENTS
	BROADCAST(0x50, X1, Y1)
	BROADCAST(0x89, X2, Y2)
	MOVL $1, R13
	JMP  test

noComma:
	CMPB    (SI)(AX*1), $0x2e
	JNE     exponent
	INCL    CX
	SHRXQ   CX, R12, R12
	TZCNTL  R12, R12
	JLS     exception
	LEAQ    1(AX)(R12*1), AX

exponent:
	MOVBLZX (SI)(AX*1), R12
	ORL     $0x20, R12
	CMPL    R12, $0x65
	JEQ     exception
	JMP     matched

row:
	MATCH_PATTERN
	XORL  CX, CX
	CMPB  (SI)(AX*1), $0x2d
	SETEQ CX
	ADDQ  CX, AX

	// Adding 0x50 makes the digits the 10 smallest signed bytes. R12 marks the others.
	VPADDB    (SI)(AX*1), Y1, Y4
	VPCMPGTB  Y2, Y4, Y4
	VPMOVMSKB Y4, R12
	TZCNTL    R12, CX
	JLS       exception         // 0 digits, or at least 32
	CMPB      (SI)(AX*1), $0x30
	CMOVLEQ   R13, CX           // digits after a leading 0 fail to match what follows
	ADDQ      CX, AX
	CMPB      (SI)(AX*1), $0x2c
	JNE       noComma

matched:
	END_ROW
