package main

// void c_outer(int depth);
import "C"

//export callback
func callback(depth C.int) {
	C.c_outer(depth)
}

//go:noinline
func intoC() {
	C.c_outer(2)
}

func startC() {
	go intoC()
}
