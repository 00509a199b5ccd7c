package jinja

import (
	"slices"
	"strings"
)

// clause is a part of a condition that decided its result, and whether that part is true.
type clause struct {
	expression
	holds bool
}

// operandsThatDecide returns the operands that gave an `and` or an `or` its result. It returns nil if that could be any of
// several which cannot be evaluated here, such as lookups.
func (x explainer) operandsThatDecide(e *logicalExpr, result bool) []expression {
	if e.isOr != result {
		return e.operands
	}
	var unknown []expression
	for _, operand := range e.operands {
		var holds bool
		if _, raised := x.inspect(operand, func(v any) { holds = truth(v) }); raised != nil {
			unknown = append(unknown, operand)
		} else if holds == result {
			return []expression{operand}
		}
	}
	if len(unknown) == 1 {
		return unknown
	}
	return nil
}

// narrowed returns the smallest part of e that accounts for its result.
func (x explainer) narrowed(e expression, result bool) expression {
	if logical, ok := e.(*logicalExpr); ok {
		if operands := x.operandsThatDecide(logical, result); len(operands) == 1 {
			return x.narrowed(operands[0], result)
		}
	}
	return e
}

// clauses takes e apart into the clauses that gave it its result, and takes the negations off them.
func (x explainer) clauses(e expression, result bool) []clause {
	switch e := e.(type) {
	case *notExpr:
		return x.clauses(e.operand, !result)
	case *logicalExpr:
		var all []clause
		for _, operand := range x.operandsThatDecide(e, result) {
			all = append(all, x.clauses(operand, result)...)
		}
		if all != nil {
			return all
		}
	}
	return []clause{{e, result}}
}

func isNotIn(e expression) bool {
	comparison, ok := e.(*compareExpr)
	return ok && slices.Equal(comparison.operators, []string{"not in"})
}

func hasNegation(e expression) bool {
	switch e := e.(type) {
	case *notExpr:
		return true
	case *logicalExpr:
		return slices.ContainsFunc(e.operands, hasNegation)
	}
	return isNotIn(e)
}

// whyFalse explains a false expression. "token is not defined" would be read as a statement, so for a negated clause it
// states what is true instead.
func (x explainer) whyFalse(e expression) string {
	if e = x.narrowed(e, false); !hasNegation(e) {
		return x.withValues(e.place())
	}
	var parts []string
	for _, c := range x.clauses(e, false) {
		parts = append(parts, x.statement(c))
	}
	return strings.Join(parts, "; ")
}

// statement says what a clause of a false condition was found to be.
func (x explainer) statement(c clause) string {
	const unwanted = ", and the condition wants the opposite"
	whole := c.place()
	switch e := c.expression.(type) {
	case *compareExpr:
		switch {
		case isNotIn(e) && !c.holds:
			return x.reworded(whole, e.operands[0], "not", "is") + unwanted
		case isNotIn(e):
			return x.reworded(whole, e.operands[0], "not", "is not") + unwanted
		case slices.Equal(e.operators, []string{"in"}) && c.holds:
			return x.reworded(whole, e.operands[0], "in", "is in") + unwanted
		case c.holds:
			return x.withValues(whole) + unwanted
		}
	case *pluginExpr:
		if e.kind != UseTest {
			break
		}
		// The span of `a is not b` is also that of its test, so the words between the two are written anew.
		subject := strings.TrimSuffix(strings.TrimSpace(x.withValues(span{whole.start, e.nameStart})), "not")
		subject, test := strings.TrimSuffix(strings.TrimSpace(subject), "is"), x.withValues(span{e.nameStart, whole.end})
		if subject = strings.TrimSpace(subject); test == "defined" || test == "undefined" {
			subject = strings.TrimSuffix(subject, " ("+test+")")
		}
		if c.holds {
			return subject + " is " + test + unwanted
		}
		return subject + " is not " + test + unwanted
	}
	if _, isCompound := c.expression.(*logicalExpr); isCompound {
		return "the whole of (" + x.withValues(whole) + ") is " + shown(c.holds)
	} else if c.holds {
		return x.withValues(whole) + " is true" + unwanted
	}
	return x.withValues(whole) + " is false"
}

// reworded is withValues, with the first word after an operand replaced.
func (x explainer) reworded(whole span, operand expression, word, by string) string {
	at := operand.place().end + strings.Index(x.tree.source[operand.place().end:], word)
	return x.withValues(span{whole.start, at}) + " " + by + " " + x.withValues(span{at + len(word), whole.end})
}
