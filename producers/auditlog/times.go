package auditlog

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/acrec/acrec/bus/event"
)

func loadZone(name string) (*time.Location, error) {
	switch strings.ToLower(name) {
	case "", "local":
		return time.Local, nil
	case "utc", "z":
		return time.UTC, nil
	}
	for _, layout := range []string{"-07:00", "-0700", "-07"} {
		if t, err := time.Parse(layout, name); err == nil {
			_, offset := t.Zone()
			return time.FixedZone(name, offset), nil
		}
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("unknown zone %q (use a name such as Europe/Berlin, or an offset such as +01:00)", name)
	}
	return zone, nil
}

func zoneName(zone *time.Location) string {
	if zone == time.Local {
		return time.Now().Format("local (UTC-07:00)")
	}
	return zone.String()
}

var strftime = []string{
	"%Y", "2006", "%y", "06", "%m", "1", "%d", "2", "%e", "_2", "%b", "Jan", "%B", "January", "%a", "Mon", "%A", "Monday",
	"%H", "15", "%I", "3", "%M", "04", "%S", "05", ".%f", "", ",%f", "", "%p", "PM", "%z", "Z0700", "%:z", "Z07:00", "%Z", "MST",
	"%F", "2006-01-02", "%T", "15:04:05",
}

// goLayout accepts the notation of strftime or of Go.
func goLayout(layout string) (string, error) {
	if layout == "" {
		return "", nil
	}
	// Numbers that touch need their full width.
	converted := strings.NewReplacer(append([]string{"%m%d", "0102", "%d%m", "0201"}, strftime...)...).Replace(layout)
	if strings.Contains(converted, "%") || !strings.Contains(converted, "06") {
		return "", fmt.Errorf("time_layout %q is not understood (write it like %%d/%%m/%%Y %%H:%%M:%%S, with a year)", layout)
	}
	return converted, nil
}

// parseTime returns zero for no time at all.
func (d *dialect) parseTime(text string) (event.Time, error) {
	if text == "" {
		return 0, nil
	}
	t, ok, err := d.readTime(text)
	if err == nil && (!ok || t.Year() < 1970 || t.Year() > 2200) {
		if ok && t.Year() == 1 {
			return 0, nil // Go's way of logging no time
		}
		err = fmt.Errorf("the time %.40q is not understood; set time_layout in a format of your own", text)
	}
	if err != nil {
		return 0, err
	}
	return event.At(t), nil
}

func (d *dialect) readTime(text string) (time.Time, bool, error) {
	if d.TimeLayout != "" {
		t, err := time.ParseInLocation(d.TimeLayout, text, d.zone)
		return t, err == nil, nil
	}
	if t, err := time.Parse(time.RFC3339, text); err == nil {
		return t, true, nil
	}
	if t, ok := numericTime(text, d.zone); ok {
		return t, true, nil
	}
	if t, ok := tryLayouts(text, dateLayouts, d.zone); ok {
		return t, true, nil
	}
	dayFirst, isDayFirst := tryLayouts(text, []string{"2/1/2006", "2-1-2006", "2/1/06"}, d.zone)
	monthFirst, isMonthFirst := tryLayouts(text, []string{"1/2/2006", "1-2-2006", "1/2/06"}, d.zone)
	if isDayFirst && isMonthFirst && !dayFirst.Equal(monthFirst) {
		return dayFirst, false, fmt.Errorf("in the time %.40q either the day or the month may come first; set time_layout in a format of your own", text)
	}
	if isDayFirst {
		return dayFirst, true, nil
	}
	return monthFirst, isMonthFirst, nil
}

var (
	dateLayouts = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2.1.2006", "2.1.06", "2/Jan/2006", "2-Jan-2006", "2-Jan-06",
		"2 Jan 2006", "2 January 2006", "Jan 2, 2006", "January 2, 2006", "Jan 2 2006", "Mon, 2 Jan 2006", "Monday, January 2, 2006",
	}
	clockLayouts = []string{"15:04:05", "15:04", "3:04:05 PM", "3:04 PM", "150405"}
	zoneLayouts  = []string{"", "Z07:00", "Z0700", " Z07:00", " Z0700", "Z07", " MST", " -0700 MST"}
)

// tryLayouts reads a date in one of the layouts, with or without a time and a zone.
func tryLayouts(text string, dates []string, zone *time.Location) (time.Time, bool) {
	if len(text) > 64 {
		return time.Time{}, false
	}
	for _, date := range dates {
		t, err := time.ParseInLocation(date, text, zone)
		if err == nil {
			return t, true
		}
		if rest, ok := extraText(err); ok {
			if t, ok := tryClocks(text, date+rest[:len(rest)-len(strings.TrimLeft(rest, "T :,_"))], zone); ok {
				return t, true
			}
		}
	}
	for _, layout := range []string{time.ANSIC, time.UnixDate} {
		if t, err := time.ParseInLocation(layout, text, zone); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// extraText returns what followed a date that was itself well formed.
func extraText(err error) (string, bool) {
	parseError, ok := err.(*time.ParseError) //nolint:errorlint // time does not wrap it
	if !ok || !strings.Contains(parseError.Message, "extra text") {
		return "", false
	}
	return parseError.ValueElem, true
}

func tryClocks(text, date string, zone *time.Location) (time.Time, bool) {
	for _, clock := range clockLayouts {
		for _, suffix := range zoneLayouts {
			if t, err := time.ParseInLocation(date+clock+suffix, text, zone); err == nil {
				return t, knownZone(t)
			}
		}
	}
	return time.Time{}, false
}

// knownZone is false where Go took an abbreviation that it does not know for UTC.
func knownZone(t time.Time) bool {
	name, offset := t.Zone()
	return offset != 0 || oneOf(name, "UTC GMT WET Z +00:00 +0000 +00") || name == ""
}

// numericTime reads seconds, milliseconds, microseconds or nanoseconds since
// 1970, or a spreadsheet's count of days.
func numericTime(text string, zone *time.Location) (time.Time, bool) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && n >= 1e17 {
		return time.Unix(0, n), true
	}
	if t, err := time.ParseInLocation("20060102150405", text, zone); err == nil {
		return t, true
	}
	n, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil || n >= 1e19:
	case n >= 1e8:
		for n < 1e14 {
			n *= 1e3
		}
		if n >= 1e17 {
			n /= 1e3
		}
		return time.UnixMicro(int64(n + 0.5)), true
	case n > 3e4 && n < 1e5:
		return time.Date(1899, 12, 30, 0, 0, int(n*86400+0.5), 0, zone), true
	}
	return time.Time{}, false
}

// isClockTime reports whether text is a time of day with no date.
func isClockTime(text string) bool {
	i := strings.IndexByte(text, ':')
	return i == 1 || i == 2
}

// stamp reads the time of an agent's or Kubernetes' record. They write RFC 3339
// in UTC, which a log shipper may have respelled.
func stamp(text string) event.Time {
	t, err := time.Parse(time.RFC3339, text)
	ok := err == nil
	if !ok && text != "" {
		t, ok = tryLayouts(text, dateLayouts, time.UTC)
	}
	if !ok || t.Year() < 1970 || t.Year() > 2200 {
		return 0
	}
	return event.At(t)
}
