package filters

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/ALTree/bigfloat"

	"goplay/internal/lazy"
	"goplay/internal/value"
)

func mathFilters() table {
	return table{
		"log": define("base?", logarithm),
		"pow": define("y", func(a *args) (float64, error) {
			return finite(power(a.asFloat(theInput, a.Input), a.asFloat("the power", a.get("y"))))
		}),
		"root":           define("base?", root),
		"human_readable": define("isbits? unit?", humanReadable),
		"human_to_bytes": define("default_unit? isbits?", humanToBytes),
	}
}

func finite(f float64) (float64, error) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return 0, errors.New("the result is not a finite real number")
	}
	return f, nil
}

// precise returns f with enough precision for a result that is right to the last digit, as Python's is. With package
// math, the cube root of 27 is below 3.
func precise(f float64) *big.Float { return big.NewFloat(f).SetPrec(128) }

func rounded(f *big.Float) float64 {
	nearest, _ := f.Float64()
	return nearest
}

func isPositive(f float64) bool { return f > 0 && !math.IsInf(f, 1) }

func power(x, y float64) float64 {
	estimate := math.Pow(x, y)
	if !isPositive(x) || !isPositive(estimate) || estimate == 1 {
		return estimate
	}
	return rounded(bigfloat.Pow(precise(x), precise(y)))
}

func logarithm(a *args) (float64, error) {
	x, base := a.asFloat(theInput, a.Input), a.asFloat("base", a.getOr("base", math.E))
	if !isPositive(x) || !isPositive(base) {
		return 0, errors.New("a logarithm needs positive numbers")
	}
	above, below := bigfloat.Log(precise(x)), bigfloat.Log(precise(base))
	if base == 10 { // Python has a function for this base, and so rounds only once
		return rounded(above.Quo(above, below)), nil
	}
	return finite(rounded(above) / rounded(below))
}

func root(a *args) (float64, error) {
	x, base := a.asFloat(theInput, a.Input), a.asFloat("base", a.getOr("base", 2))
	if base == 0 {
		return 0, errors.New("base cannot be 0")
	}
	return finite(power(x, 1/base))
}

// sizeLetters has the letter of each power of 1024.
const sizeLetters = "BKMGTPEZY"

var sizePrefixes = []string{"", "kilo", "mega", "giga", "tera", "peta", "exa", "zetta", "yotta"}

func humanReadable(a *args) (string, error) {
	size, exponent := a.asFloat(theInput, a.Input), 0
	if a.get("unit") == nil {
		for exponent < len(sizeLetters)-1 && size >= math.Ldexp(1, 10*(exponent+1)) {
			exponent++
		}
	} else if unit := strings.ToUpper(a.text("unit", "")); len(unit) == 1 {
		exponent = max(strings.Index(sizeLetters, unit), 0)
	}
	suffix := "Bytes"
	if a.flag("isbits", false) {
		suffix = "bits"
	}
	if exponent > 0 {
		suffix = sizeLetters[exponent:exponent+1] + suffix[:1]
	}
	return fmt.Sprintf("%.2f %s", math.Ldexp(size, -10*exponent), suffix), nil
}

var sizeSyntax = lazy.Regexp(`^([0-9]*\.?[0-9]+)\s*([A-Za-z]*)\s*$`)

func humanToBytes(a *args) (any, error) {
	parts := sizeSyntax().FindStringSubmatch(textOf(a.Input))
	if parts == nil {
		return nil, fmt.Errorf("'%s' is not a size such as 10 MB", textOf(a.Input))
	}
	number, err := strconv.ParseFloat(parts[1], 64)
	if err != nil {
		return nil, err
	}
	exponent, err := sizeExponent(cmp.Or(parts[2], a.text("default_unit", ""), "b"), a.flag("isbits", false))
	if err != nil {
		return nil, err
	}
	size, err := finite(math.RoundToEven(math.Ldexp(number, 10*exponent)))
	whole, _ := big.NewFloat(size).Int(nil)
	return value.Int(whole), err
}

func sizeExponent(unit string, bits bool) (int, error) {
	letter, symbol, word := strings.ToUpper(unit[:1]), "B", "byte"
	if bits {
		symbol, word = "b", "bit"
	}
	exponent := strings.Index(sizeLetters, letter)
	if exponent >= 0 && (len(unit) == 1 || exponent > 0 && unit == letter+symbol || strings.EqualFold(unit, sizePrefixes[exponent]+word)) {
		return exponent, nil
	}
	return 0, fmt.Errorf("'%s' is not a unit such as K, M%s or giga%s", unit, symbol, word)
}
