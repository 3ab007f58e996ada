//go:build unix

package memory

import "golang.org/x/sys/unix"

func mapBlock(size int) ([]byte, error) {
	block, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	adviseHuge(block)
	return block, err
}

func unmapBlock(block []byte) {
	_ = unix.Munmap(block) // fails only for a block that mapBlock did not return
}
