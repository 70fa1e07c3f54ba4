// Goroutines whose stacks grow, and so move, in the middle of a call. It prints a checksum, and how often grow returned.
// usage: growing [beside]
package main

import (
	"fmt"
	"os"
	"time"
)

//go:noinline
func grow(depth int) int {
	var room [256]int
	room[depth] = depth
	if depth == 0 {
		return -22
	}
	return grow(depth-1) + room[depth]
}

func main() {
	const goroutines, depth = 4, 24
	for {
		results := make(chan int)
		for i := 0; i < goroutines; i++ {
			go func() { results <- grow(depth) }()
		}
		sum := 0
		for i := 0; i < goroutines; i++ {
			sum += <-results
		}
		if _, err := os.Stat("stop"); len(os.Args) == 1 || err == nil {
			fmt.Println("sum", sum, "returns", goroutines*(depth+1))
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
}
