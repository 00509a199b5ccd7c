package main

// ballast is never touched, so it takes no memory of its own. The collector counts it as live, and so does not
// run every few megabytes while the heap is small.
var ballast []byte

func init() { ballast = make([]byte, 24<<20) }
