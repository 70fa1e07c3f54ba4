package main

//go:noinline
func scale(value, factor int) int {
	var steps [4]int
	fill(&steps, value)
	return steps[2] * factor
}

//go:noinline
func fill(steps *[4]int, value int) {
	steps[2] = value
}

func main() {
	println(scale(6, 7))
}
