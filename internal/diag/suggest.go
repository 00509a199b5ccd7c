package diag

import (
	"fmt"
	"strings"
)

// DidYouMean returns a hint that names the candidate nearest to word, or "" when none is near.
func DidYouMean(word string, candidates []string) string {
	return suggest(word, candidates, (len(word)+2)/3)
}

// DidYouMistype is DidYouMean for a word that may be right as it is. It allows for only a slip or two.
func DidYouMistype(word string, candidates []string) string {
	return suggest(word, candidates, min(2, (len(word)+2)/5))
}

func suggest(word string, candidates []string, mostEdits int) string {
	best, bestDistance := "", mostEdits+1
	for _, candidate := range candidates {
		if candidate == word || max(len(word)-len(candidate), len(candidate)-len(word)) >= bestDistance {
			continue
		}
		if d := editDistance(strings.ToLower(word), strings.ToLower(candidate)); d < bestDistance && d < len(word) {
			best, bestDistance = candidate, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("did you mean %q?", best)
}

// editDistance counts insertions, deletions, replacements and swaps of neighbours.
func editDistance(a, b string) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := 1; i <= len(a); i++ {
		older, previous, row = previous, row, older
		row[0] = i
		for j := 1; j <= len(b); j++ {
			replace := previous[j-1]
			if a[i-1] != b[j-1] {
				replace++
			}
			row[j] = min(replace, previous[j]+1, row[j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
	}
	return row[len(b)]
}
