package certificates

import (
	"strconv"
	"time"

	"goplay/internal/lazy"
	"goplay/modules/internal/hostfile"
)

var relativeTime = lazy.Regexp(`(?i)^[+-](?:(\d{1,11})w)?(?:(\d{1,11})d)?(?:(\d{1,11})h)?(?:(\d{1,11})m)?(?:(\d{1,11})s?)?$`)

// parseTime reads a time such as 20300101000000Z, or a distance from now such as +1w2d.
func parseTime(option, text string, now time.Time) (time.Time, error) {
	if parts := relativeTime().FindStringSubmatch(text); parts != nil && len(text) > 1 {
		// A time.Duration ends at 292 years, and some certificates are made to last longer.
		var seconds int64
		for i, unit := range []int64{7 * 24 * 3600, 24 * 3600, 3600, 60, 1} {
			count, _ := strconv.ParseInt(parts[i+1], 10, 64) // a part that is left out is zero
			seconds += count * unit
		}
		if text[0] == '-' {
			seconds = -seconds
		}
		if at := time.Unix(now.Unix()+seconds, int64(now.Nanosecond())).UTC(); at.Year() >= 1 && at.Year() <= 9999 {
			return at, nil
		}
	}
	for _, layout := range []string{"20060102150405Z0700", "200601021504Z0700"} {
		if at, err := time.Parse(layout, text); err == nil {
			return at.UTC(), nil
		}
	}
	return time.Time{}, hostfile.Failf("The time spec %q for %s is invalid", text, option)
}

func timeText(at time.Time) string { return at.UTC().Format("20060102150405Z") }
