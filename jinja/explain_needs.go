package jinja

import (
	"fmt"
	"slices"
	"strings"

	"goplay/internal/value"
)

// summary describes only the aspect of a value that a test looks at, such as its length. It returns "" if the value
// itself should be shown.
type summary func(plain any) string

// summaries finds the variables in a condition whose tests do not need their whole values.
func summaries(condition expression) map[expression]summary {
	found := map[expression]summary{}
	var visit func(e expression, asked summary)
	visit = func(e expression, asked summary) {
		switch e := e.(type) {
		case *logicalExpr:
			for _, operand := range e.operands {
				visit(operand, asked)
			}
		case *notExpr:
			visit(e.operand, emptiness)
		case *compareExpr:
			for _, operand := range e.operands {
				visit(operand, comparison(e))
			}
		case *pluginExpr:
			switch name := shortName(e.name); {
			case e.kind == UseTest:
				visit(e.input, testSummary(name))
			case name == "length" || name == "count":
				visit(e.input, lengthOf)
			case slices.Contains([]string{"default", "d", "list"}, name):
				visit(e.input, asked)
			case (name == "trim" || name == "string") && asked != nil:
				// These change the length and the type, so neither of those may be shown for the input.
				visit(e.input, emptiness)
			}
		default:
			found[e] = asked
		}
	}
	visit(condition, emptiness)
	return found
}

// comparison returns the emptiness summary for a comparison with empty text or none, and otherwise nil.
func comparison(e *compareExpr) summary {
	isEmpty := func(operand expression) bool {
		literal, ok := operand.(*literalExpr)
		return ok && (literal.value == "" || literal.value == nil)
	}
	if len(e.operands) == 2 && slices.ContainsFunc(e.operands, isEmpty) {
		return emptiness
	}
	return nil
}

func testSummary(name string) summary {
	switch name {
	case "defined", "undefined":
		return func(any) string { return "defined" }
	case "none", "string", "mapping", "sequence", "iterable", "number", "integer", "float", "boolean":
		return func(plain any) string { return "of type " + value.TypeName(plain) }
	case "truthy", "falsy", "true", "false":
		return emptiness
	case "changed", "change":
		return flagOf("changed")
	case "failed", "failure", "succeeded", "success", "successful":
		return flagOf("failed")
	case "skipped", "skip":
		return flagOf("skipped")
	case "unreachable", "reachable":
		return flagOf("unreachable")
	}
	return nil
}

// flagOf gives the one field of a task's result that a test reads.
func flagOf(field string) summary {
	return func(plain any) string {
		result, _ := plain.(*value.Map)
		return field + ": " + shown(value.Truth(result.Value(field)))
	}
}

// emptiness is the summary for a truth test. It lets the value itself be shown if that is empty, a number or a word for
// true or false, because text such as "false" is a common surprise.
func emptiness(plain any) string {
	if _, isSwitch := value.ParseBool(plain); isSwitch || isNumber(plain) || !value.Truth(plain) {
		return ""
	} else if text, isText := plain.(string); isText && strings.TrimSpace(text) == "" {
		return ""
	}
	return "not empty"
}

func lengthOf(plain any) string {
	switch v := plain.(type) {
	case string:
		return fmt.Sprint("of length ", length(v))
	case *value.Map:
		return fmt.Sprint("of length ", v.Len())
	case []any:
		return fmt.Sprint("of length ", len(v))
	}
	return ""
}
