// Package bill shares a bill among friends.
package bill

// Split divides an amount in cents into shares that differ by a cent at most.
func Split(cents, people int) []int {
	shares := make([]int, people)
	for i := range shares {
		shares[i] = cents / people
	}
	return shares
}
