package worker

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // A small image has no zone files.

	"github.com/robfig/cron/v3"

	"github.com/blitz-runner/blitz/streamio"
)

// Timing is when a worker runs, as its file says it.
type Timing struct {
	Schedule string `yaml:"schedule" json:"schedule,omitempty"`
	Timezone string `yaml:"timezone" json:"timezone"`
	// CatchUp makes one late run of the times that no tick was there for.
	CatchUp bool `yaml:"catch_up" json:"catch_up"`
}

// A schedule is either an interval or a cron line in a zone.
type schedule struct {
	every time.Duration
	spec  *cron.SpecSchedule
	zone  *time.Location
}

func (t Timing) zone() (*time.Location, error) {
	zone, err := time.LoadLocation(t.Timezone)
	if err != nil {
		return nil, fmt.Errorf("%.60q is not a time zone; write one such as Europe/Berlin or UTC, in that letter case", t.Timezone)
	}
	return zone, nil
}

func (t Timing) parse() (s schedule, err error) {
	if s.zone, err = t.zone(); err != nil {
		return s, err
	}
	fields := strings.Fields(strings.ToLower(t.Schedule))
	switch {
	case len(fields) > 0 && fields[0] == "@every":
		if err := (*streamio.Duration)(&s.every).UnmarshalText([]byte(strings.Join(fields[1:], ""))); err != nil || s.every < time.Minute {
			return s, errors.New("@every takes a minute or more, such as 90m, 6h or 7d")
		}
		return s, nil
	case strings.Contains(t.Schedule, "="):
		return s, errors.New("give the zone with the key timezone")
	case len(fields) == 5:
		fields[4] = sundayAsZero(fields[4])
	}
	parsed, err := cron.ParseStandard(strings.Join(fields, " "))
	if err != nil {
		return s, fmt.Errorf("%w; write minute, hour, day, month and weekday, as in 30 6 * * 1-5, or @daily, or @every 90m", err)
	}
	s.spec, _ = parsed.(*cron.SpecSchedule)
	if s.next(time.Now()).IsZero() {
		return s, errors.New("that day never comes")
	}
	return s, nil
}

// sundayAsZero respells the 7 that crontabs allow and the parser does not.
func sundayAsZero(weekdays string) string {
	days := strings.Split(weekdays, ",")
	for i, day := range days {
		if from, ok := strings.CutSuffix(day, "-7"); day == "7" || from == "7" {
			days[i] = "0"
		} else if ok {
			days[i] = from + "-6,0"
		}
	}
	return strings.Join(days, ",")
}

// next returns the first time after one, or zero if there is none in five years.
//
// Asked in a real zone, the library skips a time that the clocks jump over and
// gives a repeated one twice. So it is asked for one offset at a time. A line
// that names hours then runs at the jump, and only in the first of two equal
// hours. One that runs every hour keeps to elapsed time.
func (s schedule) next(after time.Time) time.Time {
	if s.every > 0 {
		return after.Add(s.every)
	}
	const allHours = 1<<24 - 1
	namesHours := s.spec.Hour&allHours != allHours
	for period := after.In(s.zone); ; {
		start, end := period.ZoneBounds()
		if !end.IsZero() && !end.After(period) { // Go ends a leap year's last period a day early.
			end = period.Add(24 * time.Hour)
		}
		offset := offsetAt(period)
		if back := offsetAt(start.Add(-time.Second)) - offset; namesHours && !start.IsZero() && after.Before(start.Add(back)) && back > 0 {
			after = start.Add(back - time.Second)
		}
		found := s.spec.Next(after.In(time.FixedZone("", int(offset/time.Second))))
		switch {
		case found.IsZero():
			return found
		case end.IsZero() || found.Before(end):
			return found.In(s.zone)
		case namesHours && found.Before(end.Add(offsetAt(end)-offset)):
			return end
		}
		period = end
		after = end.Add(-time.Second)
	}
}

func offsetAt(t time.Time) time.Duration {
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}

// latest returns the last of the times after since and up to now, and their number.
func (s schedule) latest(since, now time.Time) (due time.Time, count int) {
	for at := s.next(since); !at.IsZero() && !at.After(now); at = s.next(at) {
		due = at
		count++
	}
	return due, count
}
