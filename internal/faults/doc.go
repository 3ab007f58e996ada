// Package faults has only tests. They hold whole jobs to the promise of all or
// nothing while calls fail, power is cut, processes are killed and disks fill.
package faults
