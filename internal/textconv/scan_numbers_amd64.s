//go:build !purego

#include "textflag.h"

#define BROADCAST(value, register) \
	MOVL         value, AX \
	VMOVD        AX, register \
	VPBROADCASTD register, register

// func scanPlainPrefix(texts []string, point byte, coefficients *int64, scales *int8, layouts *numberLayout) int
TEXT ·scanPlainPrefix(SB), NOSPLIT, $0-64
	MOVQ texts_base+0(FP), SI
	MOVQ texts_len+8(FP), R12
	MOVQ coefficients+32(FP), DI
	MOVQ scales+40(FP), R9
	MOVQ layouts+48(FP), R10
	MOVBLZX point+24(FP), BX
	IMUL3L $0x01010101, BX, BX
	BROADCAST(BX, X8)
	BROADCAST($0x30303030, X9)  // '0'
	BROADCAST($0x09090909, X10)
	BROADCAST($0x010a010a, X11) // 10, 1
	BROADCAST($0x00010064, X12) // 100, 1
	BROADCAST($0x00012710, X13) // 10000, 1
	XORL R11, R11
	JMP  test

loop:
	MOVQ (SI), AX
	MOVQ 8(SI), CX
	LEAQ -1(CX), DX
	CMPQ DX, $15
	JHI  done

	// The load may pass the end of the text, but never the end of its page.
	MOVL    AX, DX
	ANDL    $4095, DX
	CMPL    DX, $4080
	JHI     done
	VMOVDQU (AX), X0

	// BX is the offset of the layout, and R8 is 1 for a negative number.
	XORL      R8, R8
	CMPB      (AX), $0x2d
	SETEQ     R8
	VPCMPEQB  X8, X0, X1
	VPMOVMSKB X1, BX
	BTSL      CX, BX
	BSFL      BX, BX
	IMUL3L    $17, CX, CX
	ADDL      CX, BX
	LEAL      (R8)(BX*2), BX
	SHLL      $5, BX

	VPSUBB   X9, X0, X0
	VPSHUFB  (R10)(BX*1), X0, X0
	VPSUBUSB X10, X0, X1
	VPTEST   X1, X1
	JNE      done

	VPMADDUBSW X11, X0, X0
	VPMADDWD   X12, X0, X0
	VPACKUSDW  X0, X0, X0
	VPMADDWD   X13, X0, X0
	VMOVQ      X0, AX
	MOVL       AX, DX
	SHRQ       $32, AX
	IMUL3Q     $100000000, DX, DX
	ADDQ       DX, AX
	IMULQ      24(R10)(BX*1), AX
	MOVQ       AX, (DI)(R11*8)
	MOVBLZX    16(R10)(BX*1), DX
	MOVB       DX, (R9)(R11*1)
	ADDQ       $16, SI
	INCQ       R11

test:
	CMPQ R11, R12
	JLT  loop

done:
	MOVQ R11, ret+56(FP)
	RET
