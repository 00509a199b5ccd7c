package filters

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"goplay/internal/value"
)

func mathFilters() table {
	return table{
		"log": define("base?", logarithm),
		"pow": define("y", func(a *args) (float64, error) {
			return finite(math.Pow(a.asFloat(theInput, a.Input), a.asFloat("the power", a.get("y"))))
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

func logarithm(a *args) (float64, error) {
	x, base := a.asFloat(theInput, a.Input), a.asFloat("base", a.getOr("base", math.E))
	if base == 10 {
		return finite(math.Log10(x))
	}
	return finite(math.Log(x) / math.Log(base))
}

func root(a *args) (float64, error) {
	x, base := a.asFloat(theInput, a.Input), a.asFloat("base", a.getOr("base", 2))
	if base == 0 {
		return 0, errors.New("base cannot be 0")
	}
	return finite(math.Pow(x, 1/base))
}

// sizeLetters has the letter of each power of 1024.
const sizeLetters = "BKMGTPEZY"

var sizePrefixes = []string{"", "kilo", "mega", "giga", "tera", "peta", "exa", "zetta", "yotta"}

func humanReadable(a *args) (string, error) {
	size, power := a.asFloat(theInput, a.Input), 0
	if a.get("unit") == nil {
		for power < len(sizeLetters)-1 && size >= math.Ldexp(1, 10*(power+1)) {
			power++
		}
	} else if unit := strings.ToUpper(a.text("unit", "")); len(unit) == 1 {
		power = max(strings.Index(sizeLetters, unit), 0)
	}
	suffix := "Bytes"
	if a.flag("isbits", false) {
		suffix = "bits"
	}
	if power > 0 {
		suffix = sizeLetters[power:power+1] + suffix[:1]
	}
	return fmt.Sprintf("%.2f %s", math.Ldexp(size, -10*power), suffix), nil
}

var sizeSyntax = regexp.MustCompile(`^([0-9]*\.?[0-9]+)\s*([A-Za-z]*)\s*$`)

func humanToBytes(a *args) (any, error) {
	parts := sizeSyntax.FindStringSubmatch(textOf(a.Input))
	if parts == nil {
		return nil, fmt.Errorf("'%s' is not a size such as 10 MB", textOf(a.Input))
	}
	number, err := strconv.ParseFloat(parts[1], 64)
	if err != nil {
		return nil, err
	}
	power, err := sizePower(cmp.Or(parts[2], a.text("default_unit", ""), "b"), a.flag("isbits", false))
	if err != nil {
		return nil, err
	}
	size, err := finite(math.RoundToEven(math.Ldexp(number, 10*power)))
	whole, _ := big.NewFloat(size).Int(nil)
	return value.Int(whole), err
}

func sizePower(unit string, bits bool) (int, error) {
	letter, symbol, word := strings.ToUpper(unit[:1]), "B", "byte"
	if bits {
		symbol, word = "b", "bit"
	}
	power := strings.Index(sizeLetters, letter)
	if power >= 0 && (len(unit) == 1 || power > 0 && unit == letter+symbol || strings.EqualFold(unit, sizePrefixes[power]+word)) {
		return power, nil
	}
	return 0, fmt.Errorf("'%s' is not a unit such as K, M%s or giga%s", unit, symbol, word)
}
