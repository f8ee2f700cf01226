// As ledger.cpp, on the main goroutine.
package main

import (
	"os"
	"sort"
	"strconv"
	"strings"
	"time"
)

var sink float64

//go:noinline
func parse(digits string) {
	sink, _ = strconv.ParseFloat(digits, 64) // PARSE
}

//go:noinline
func order(numbers []int) {
	for i := range numbers {
		numbers[i] = i * 2654435761 % 4093
	}
	sort.Ints(numbers) // ORDER
}

func main() {
	milliseconds, _ := strconv.Atoi(os.Args[1])
	digits, numbers := "0."+strings.Repeat("7", 700), make([]int, 500)
	for i := 0; i < milliseconds/3; i++ {
		for start := time.Now(); time.Since(start) < 2*time.Millisecond; {
			for j := 0; j < 50; j++ {
				parse(digits)
			}
		}
		for start := time.Now(); time.Since(start) < time.Millisecond; {
			order(numbers)
		}
	}
}
