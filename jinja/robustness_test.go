package jinja

import (
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"goplay/internal/value"
)

// TestNoOperandPanics gives every filter, test, method and operator the operands that it does not expect.
func TestNoOperandPanics(t *testing.T) {
	engine := New(Options{})
	forms := []string{"a[b]", "a[b:b:b]", "-a", "range(a, b)", "dict(a)", "a(*b)", "'%*.*f' % (a, b, 1)", "'{:{}}'.format(a, b)"}
	for _, operator := range strings.Fields("+ - * / // % ** ~ < == in") {
		forms = append(forms, "a "+operator+" b")
	}
	var callees []string
	for _, name := range slices.Sorted(maps.Keys(engine.plugins[UseFilter])) {
		callees = append(callees, "a | "+name)
	}
	for _, name := range strings.Fields("odd divisibleby in sameas lt true") {
		callees = append(callees, "a is "+name)
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(stringMethods)),
		strings.Fields("format format_map insert pop sort extend update get fromkeys decode strftime isoformat fromtimestamp")) {
		callees = append(callees, "a."+name)
	}
	for _, callee := range callees {
		forms = append(forms, callee+"()", callee+"(b)", callee+"(b, b)")
	}
	operands := []any{
		nil, 0, math.MinInt, math.MaxInt, math.NaN(), new(big.Int).Lsh(big.NewInt(1), 2000), "", "é-\xff {%s\t", value.Bytes("a"),
		[]any{}, []any{1, "a", []any{nil, 2}}, value.NewMap(value.Tuple{1}, written("{{ nope }}")), value.DateTime{}, time.Hour,
	}
	for _, form := range forms {
		for _, a := range operands {
			for _, b := range operands {
				evaluateWithoutPanic(t, engine, form, value.NewMap("a", a, "b", b))
			}
		}
	}
}

func evaluateWithoutPanic(t *testing.T, engine *Engine, form string, operands *value.Map) {
	defer func() {
		if recovered := recover(); recovered != nil {
			t.Errorf("%s with %.200s: %v", form, value.Repr(operands), recovered)
		}
	}()
	_, _ = engine.Evaluator(variables{operands}, nil).Resolve(written("{{ " + form + " }}"))
}
