package filters

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"goplay/internal/lazy"
	"goplay/internal/python/pytime"
	"goplay/internal/value"
)

func dateFilters() table {
	return table{
		"to_datetime": define("format?", func(a *args) (value.DateTime, error) {
			return pytime.Parse(a.inputText(), a.text("format", "%Y-%m-%d %H:%M:%S"))
		}),
		"strftime": define("second? utc?", strftime),
	}
}

func strftime(a *args) (string, error) {
	moment := time.Now()
	if given := a.get("second"); given != nil {
		const endOfYear9999 = 253402300800
		seconds, ok := parseFloat(given)
		if !ok || math.IsNaN(seconds) || math.Abs(seconds) >= endOfYear9999 {
			return "", fmt.Errorf("%s is not a number of seconds since 1970", value.Repr(given))
		}
		moment = time.UnixMicro(int64(math.Round(seconds * 1e6)))
	} else {
		a.AddMarks(value.Volatile)
	}
	if a.flag("utc", false) {
		moment = moment.In(time.FixedZone("GMT", 0))
	}
	return pytime.FormatAsC(moment, a.inputText()), nil
}

// durationFilters are community.general's, which read text such as "1h 30m".
func durationFilters() table {
	t := table{"to_time_unit": define("unit? / year? month?", func(a *args) (any, error) {
		return duration(a, a.text("unit", "ms"))
	})}
	for _, unit := range []string{"milliseconds", "seconds", "minutes", "hours", "days", "weeks", "months", "years"} {
		t["to_"+unit] = define("/ year? month?", func(a *args) (any, error) { return duration(a, unit) })
	}
	return t
}

var durationPart = lazy.Regexp(`^(-?\d+)(\w+)`)

func duration(a *args, unit string) (any, error) {
	if a.Input == "0" {
		return 0, nil
	}
	total := 0.0
	for word := range strings.FieldsSeq(a.inputText()) {
		parts := durationPart().FindStringSubmatch(word)
		if parts == nil {
			return 0, fmt.Errorf("'%s' is not a time such as 30m", word)
		}
		count, _ := parseFloat(parts[1])
		total += count * millisecondsIn(a, parts[2])
	}
	result, _ := parseFloat(strconv.FormatFloat(total/millisecondsIn(a, unit), 'f', 12, 64))
	return finite(result)
}

func millisecondsIn(a *args, unit string) float64 {
	const day = 24 * 60 * 60 * 1000
	switch strings.TrimSuffix(unit, "s") {
	case "m":
		return either(unit == "ms", 1, 60*1000.0)
	case "millisecond", "msec", "msecond":
		return 1
	case "", "sec", "second":
		return 1000
	case "min", "minute":
		return 60 * 1000
	case "h", "hour":
		return day / 24
	case "d", "day":
		return day
	case "w", "week":
		return 7 * day
	case "mo", "month":
		return a.asFloat("month", a.getOr("month", 30)) * day
	case "y", "year":
		return a.asFloat("year", a.getOr("year", 365)) * day
	}
	a.keep(fmt.Errorf("'%s' is not a unit of time: use ms, s, m, h, d, w, mo or y", unit))
	return 1
}
