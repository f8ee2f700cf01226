// Calls that sleep, move between threads, and grow their goroutines' stacks.
package main

import (
	"sync"
	"time"
)

//go:noinline
func deep(n int) int {
	var pad [256]int
	pad[n%256] = n
	if n > 0 {
		return deep(n-1) + pad[(n+1)%256]
	}
	return 0
}

//go:noinline
func handle(n int) int {
	time.Sleep(time.Millisecond)
	sum := deep(100)
	time.Sleep(time.Millisecond)
	return sum + n
}

func main() {
	var group sync.WaitGroup
	for i := 0; i < 20; i++ {
		group.Add(1)
		go func(n int) {
			defer group.Done()
			handle(n)
		}(i)
	}
	group.Wait()
}
