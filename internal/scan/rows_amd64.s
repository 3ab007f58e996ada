//go:build !purego

#include "textflag.h"

// Registers, under the names of indexRowsPortable: SI s, BX offset, DI and R8 the next
// entries of fieldEnds and rowEnds, AX separators, R9 lineEnds, R11 quotes, R10 inside,
// R12 afterLineEnd, R13 carriedInside, R14 afterEdge, R15 afterClose.
// Y0 holds the separator, Y1 LF, Y6 CR, Y7 the quote, Y8 eights, and Y9 the offset of the
// next 8 bytes.

#define BROADCAST(value, x, y) MOVL value, AX; VMOVD AX, x; VPBROADCASTB x, y

// GATHER joins the comparisons in Y4 and Y5 into one mask.
#define GATHER(out) \
	VPMOVMSKB Y4, out \
	VPMOVMSKB Y5, CX  \
	SHLQ      $32, CX \
	ORQ       CX, out

// FIELDS stores the offsets of the low 8 bits of AX, and shifts them out. A table look-up
// takes no branch, which matters since the number of fields in 64 bytes is unpredictable.
#define FIELDS \
	MOVBLZX   AX, CX           \
	SHRQ      $8, AX           \
	VPMOVZXBD (R10)(CX*8), Y4  \
	POPCNTL   CX, CX           \
	VPADDD    Y9, Y4, Y4       \
	VPADDD    Y8, Y9, Y9       \
	VMOVDQU   Y4, (DI)         \
	LEAQ      (DI)(CX*4), DI

// ROW stores the offset of the lowest bit of R9, or junk if it has none, and clears it.
#define ROW(at) \
	TZCNTQ R9, CX \
	BLSRQ  R9, R9 \
	ADDL   BX, CX \
	MOVL   CX, at(DX)

#define PREFIX_XOR(shift) MOVQ R10, CX; SHLQ $shift, CX; XORQ CX, R10

// The frame holds the last bytes of s, padded with zeros, and the offset at which to stop.
//
// func indexRowsAVX2(fieldEnds, rowEnds []uint32, s string, quoteMask, quotedSeparatorMask uint64, separator byte) (fieldCount, rowCount int, hasQuotes, hasEscapes bool)
TEXT ·indexRowsAVX2(SB), NOSPLIT, $72-106
	MOVQ         fieldEnds_base+0(FP), DI
	MOVQ         rowEnds_base+24(FP), R8
	MOVQ         s_base+48(FP), SI
	MOVQ         s_len+56(FP), AX
	MOVQ         AX, 64(SP)
	MOVBLZX      separator+80(FP), CX
	BROADCAST(CX, X0, Y0)
	BROADCAST($10, X1, Y1)
	BROADCAST($13, X6, Y6)
	BROADCAST($34, X7, Y7)
	MOVL         $8, AX
	VMOVD        AX, X8
	VPBROADCASTD X8, Y8
	VPXOR        Y9, Y9, Y9
	MOVB         $0, hasQuotes+104(FP)
	MOVB         $0, hasEscapes+105(FP)
	XORL         BX, BX
	XORL         R12, R12
	XORL         R13, R13
	MOVL         $1, R14
	XORL         R15, R15

loop:
	MOVQ    64(SP), DX
	SUBQ    BX, DX
	CMPQ    DX, $64
	JLT     tail
	VMOVDQU (SI)(BX*1), Y2
	VMOVDQU 32(SI)(BX*1), Y3

compare:
	VPCMPEQB Y0, Y2, Y4
	VPCMPEQB Y0, Y3, Y5
	GATHER(AX)
	VPCMPEQB Y7, Y2, Y4
	VPCMPEQB Y7, Y3, Y5
	GATHER(R11)
	VPCMPEQB Y1, Y2, Y4
	VPCMPEQB Y1, Y3, Y5
	VPCMPEQB Y6, Y2, Y2
	VPCMPEQB Y6, Y3, Y3
	VPOR     Y2, Y4, Y4
	VPOR     Y3, Y5, Y5
	GATHER(R9)
	ANDQ     quoteMask+64(FP), R11
	MOVQ     R11, CX
	ORQ      R13, CX
	ORQ      R15, CX
	JNZ      quoted
	MOVQ     AX, R14
	ORQ      R9, R14
	SHRQ     $63, R14

store:
	LEAQ    (R12)(R9*2), CX
	MOVQ    R9, R12
	SHRQ    $63, R12
	ANDNQ   R9, CX, R9
	ORQ     R9, AX
	LEAQ    ·bitIndexes(SB), R10
	FIELDS
	FIELDS
	FIELDS
	FIELDS
	FIELDS
	FIELDS
	FIELDS
	FIELDS
	MOVQ    R8, DX
	POPCNTQ R9, R11
	LEAQ    (R8)(R11*4), R8
	ROW(0)
	ROW(4)
	CMPQ    R11, $2
	JGT     more

next:
	ADDQ $64, BX
	JMP  loop

more:
	ROW(8)
	ROW(12)
	ROW(16)
	ROW(20)
	ADDQ  $16, DX
	TESTQ R9, R9
	JNZ   more
	JMP   next

quoted:
	MOVB  $1, hasQuotes+104(FP)
	MOVQ  R11, R10
	PREFIX_XOR(1)
	PREFIX_XOR(2)
	PREFIX_XOR(4)
	PREFIX_XOR(8)
	PREFIX_XOR(16)
	PREFIX_XOR(32)
	XORQ  R13, R10
	MOVQ  AX, CX
	ORQ   R9, CX
	ORQ   R11, CX           // edges
	LEAQ  (R14)(CX*2), DX
	ANDNQ R11, DX, DX
	ANDQ  R10, DX           // stray: an opening quote that follows no edge
	MOVQ  CX, R14
	SHRQ  $63, R14
	ANDNQ R11, R10, R11     // closing
	LEAQ  (R15)(R11*2), R13
	MOVQ  R11, R15
	SHRQ  $63, R15
	TESTQ R13, R10
	JZ    2(PC)
	MOVB  $1, hasEscapes+105(FP)
	ANDNQ R13, CX, R13
	ORQ   R13, DX           // or a closing quote that no edge follows
	MOVQ  quotedSeparatorMask+72(FP), CX
	ANDQ  AX, CX
	ANDQ  R10, CX
	ORQ   CX, DX            // or a quoted separator
	ANDNQ AX, R10, AX
	ANDNQ R9, R10, R9
	MOVQ  R10, R13
	SARQ  $63, R13
	TESTQ DX, DX
	JZ    store
	BLSMSKQ DX, DX
	ANDQ  DX, R9
	MOVQ  BX, 64(SP)
	JMP   store

tail:
	TESTQ   DX, DX
	JLE     end
	VPXOR   Y2, Y2, Y2
	VMOVDQU Y2, (SP)
	VMOVDQU Y2, 32(SP)
	LEAQ    (SI)(BX*1), R10

copy:
	MOVB    -1(R10)(DX*1), CX
	MOVB    CX, -1(SP)(DX*1)
	DECQ    DX
	JNZ     copy
	VMOVDQU (SP), Y2
	VMOVDQU 32(SP), Y3
	JMP     compare

end:
	VZEROUPPER
	SUBQ fieldEnds_base+0(FP), DI
	SHRQ $2, DI
	MOVQ DI, fieldCount+88(FP)
	SUBQ rowEnds_base+24(FP), R8
	SHRQ $2, R8
	MOVQ R8, rowCount+96(FP)
	RET
