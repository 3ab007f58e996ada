//go:build !purego

#include "textflag.h"

// func prefetch(base unsafe.Pointer, offsets []uint32)
TEXT ·prefetch(SB), NOSPLIT, $0-32
	MOVQ base+0(FP), AX
	MOVQ offsets_base+8(FP), SI
	MOVQ offsets_len+16(FP), CX
	TESTQ CX, CX
	JZ   done

loop:
	MOVL (SI), DX
	PREFETCHT0 (AX)(DX*1)
	ADDQ $4, SI
	DECQ CX
	JNZ  loop

done:
	RET

// func prefetchAhead(p unsafe.Pointer)
TEXT ·prefetchAhead(SB), NOSPLIT, $0-8
	MOVQ p+0(FP), AX
	PREFETCHT0 (AX)
	PREFETCHT0 64(AX)
	PREFETCHT0 128(AX)
	RET

// func hashAndPrefetch(rows unsafe.Pointer, slotCount, rowSize uint64, keys []fingerprint, offsets []uint32)
TEXT ·hashAndPrefetch(SB), NOSPLIT, $0-72
	MOVQ rows+0(FP), R8
	MOVQ slotCount+8(FP), R9
	MOVQ rowSize+16(FP), R13
	MOVQ keys_base+24(FP), SI
	MOVQ keys_len+32(FP), CX
	MOVQ offsets_base+48(FP), DI
	MOVQ ·seedLo(SB), R10
	MOVQ ·seedHi(SB), R11
	MOVQ $0x9e3779b97f4a7c15, R12
	TESTQ CX, CX
	JZ   done

loop:
	MOVQ  (SI), AX
	MOVQ  8(SI), BX
	XORQ  R10, AX
	XORQ  R11, BX
	MULQ  BX
	XORQ  DX, AX
	IMULQ R12, AX
	SHRQ  $32, AX
	IMULQ R9, AX
	SHRQ  $32, AX
	INCL  AX
	IMULL R13, AX
	MOVL  AX, (DI)
	PREFETCHT0 (R8)(AX*1)
	ADDQ  $16, SI
	ADDQ  $4, DI
	DECQ  CX
	JNZ   loop

done:
	RET

// func compareAndCount(rows unsafe.Pointer, keys []fingerprint, offsets []uint32) (missMask uint64)
TEXT ·compareAndCount(SB), NOSPLIT, $0-64
	MOVQ rows+0(FP), R8
	MOVQ keys_base+8(FP), SI
	MOVQ keys_len+16(FP), CX
	MOVQ offsets_base+32(FP), DI
	SHLQ $2, CX
	XORL R9, R9

loop:
	MOVL -4(DI)(CX*1), AX
	MOVQ (R8)(AX*1), BX
	MOVQ 8(R8)(AX*1), DX
	XORQ -16(SI)(CX*4), BX
	XORQ -8(SI)(CX*4), DX
	ORQ  DX, BX
	NEGQ BX                  // carries on a miss
	SBBQ DX, DX
	SBBQ $-1, 16(R8)(AX*1)
	ADDQ R9, R9
	SUBQ DX, R9
	SUBQ $4, CX
	JNZ  loop
	MOVQ R9, missMask+56(FP)
	RET
