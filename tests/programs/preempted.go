// Visits 0 to 199 from several goroutines, which the collector keeps preempting by signals. Then it
// checks that its handler for SIGTRAP is still in place.
package main

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
)

var sinks [200]int

//go:noinline
func visit(n int) {
	sinks[n]++
}

func main() {
	runtime.GOMAXPROCS(4)
	var group sync.WaitGroup
	for worker := 0; worker < 4; worker++ {
		group.Add(1)
		go func(first int) {
			defer group.Done()
			for n := first; n < first+50; n++ {
				visit(n)
				for i := 0; i < 200000; i++ {
					sinks[n] += i
				}
				if n%10 == 0 {
					runtime.GC()
				}
			}
		}(50 * worker)
	}
	group.Wait()
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, syscall.SIGTRAP)
	syscall.Kill(os.Getpid(), syscall.SIGTRAP)
	fmt.Println("caught", <-caught)
}
