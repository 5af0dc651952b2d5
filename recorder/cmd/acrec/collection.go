package main

import (
	"runtime"
	"runtime/debug"
)

// delayCollection lets the heap reach 32 MB before the first garbage collection,
// and then goes back to the usual pace. A short recording ends sooner than that,
// and would otherwise collect several times while the monitor loads.
func delayCollection() {
	usual := debug.SetGCPercent(800)
	runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}
