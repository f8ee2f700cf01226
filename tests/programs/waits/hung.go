// A goroutine that has a thread of its own blocks for good on a mutex, and another is parked.
package main

import (
	"runtime"
	"sync"
	"time"
)

var book sync.Mutex

//go:noinline
func takeMutex() {
	runtime.LockOSThread()
	book.Lock()
}

func main() {
	book.Lock()
	go takeMutex()
	time.Sleep(time.Hour)
}
