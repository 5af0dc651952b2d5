// Package standin lets `acrec record` return while its recording goes on.
//
// A tracer cannot hand its processes over, so the process that records must not be the one
// that the shell waits for. That one becomes a stand-in: it starts acrec again as the
// recorder, with the same arguments, descriptors and process group, and from then on mirrors it.
//
//	shell ── stand-in ── recorder ── command
//
// The stand-in passes its signals on, stops when the recorder does, and ends as the
// recorder does or when told to. Until then, killing either ends both.
package standin
