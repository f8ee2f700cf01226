// Each function is called with values that the tests know.
package main

import "errors"

type label string
type point struct{ x, y int32 }

var total = 41
var sink float64
var kept *int

//go:noinline
func texts(word string, name label, part []int, p *point) int {
	return len(word) + len(name) + len(part) + cap(part) + int(p.x) + int(word[0]) + int(name[0]) + part[0]
}

//go:noinline
func parse(n int) (size int, err error) {
	if n < 0 {
		return 0, errors.New("negative")
	}
	return -2 * n, nil
}

//go:noinline
func several(n int) (_ int8, share float64, p point, pair [2]int, name string) {
	defer func() { total++ }()
	return 3, float64(n) / 4, point{5, 6}, [2]int{n, 8}, "elm"
}

//go:noinline
func unnamed(n int) (float64, int) { return float64(n) / 4, n + 1000 }

// Its copy that is not inlined is described by way of the one that is.
func small(n int) (_ int, second int, _ int) { return n + 1, n + 2, n + 3 }

var indirect = small

//go:noinline
func escapes(n int) {
	moved := n + 1
	kept = &moved
	total += *kept // escapes
	println()
	total += moved
}

//go:noinline
func descend(depth int) int {
	var pad [600]int
	pad[depth&63] = depth
	if depth == 0 {
		return 0
	}
	return descend(depth-1) + pad[total&63]
}

func main() {
	all := "oak birch pine"
	total += texts(all[4:9], "fir", []int{1, 2, 3, 4}[1:3], &point{1, 2})
	size, _ := parse(21)
	_, share, _, _, _ := several(10)
	part, count := unnamed(10)
	a, _, _ := small(total)
	b, _, _ := indirect(10)
	sink = share + part + float64(size+count+a+b)
	escapes(6)
	done := make(chan int)
	go func() { done <- descend(40) }()
	<-done
}
