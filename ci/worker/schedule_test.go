package worker

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func at(text string) time.Time {
	t, err := time.Parse("2006-01-02 15:04 -0700", text)
	if err != nil {
		panic(err)
	}
	return t
}

func TestTimesAroundAChangeOfTheClocks(t *testing.T) {
	for _, c := range []struct{ name, schedule, zone, after, want string }{
		{"a time that is jumped over", "30 2 * * *", "Europe/Berlin", "2027-03-27 12:00 +0100", "28 03:00 +0200, 29 02:30 +0200"},
		{"a time that comes twice", "30 2 * * *", "Europe/Berlin", "2027-10-30 12:00 +0200", "31 02:30 +0200, 01 02:30 +0100"},
		{"from within the repeated hour", "30 2 * * *", "Europe/Berlin", "2027-10-31 02:10 +0100", "01 02:30 +0100"},
		{"the end of the repeated hour", "0 3 * * *", "Europe/Berlin", "2027-10-30 12:00 +0200", "31 03:00 +0100, 01 03:00 +0100"},
		{"hourly through the repeated hour", "@hourly", "Europe/Berlin", "2027-10-31 01:30 +0200", "31 02:00 +0200, 31 02:00 +0100, 31 03:00 +0100"},
		{"hourly through the jump", "30 * * * *", "America/New_York", "2027-03-14 01:00 -0500", "14 01:30 -0500, 14 03:30 -0400"},
		{"no midnight", "@daily", "America/Santiago", "2025-09-06 12:00 -0400", "07 01:00 -0300, 08 00:00 -0300"},
		{"half an hour", "15 2 * * *", "Australia/Lord_Howe", "2025-10-04 12:00 +1030", "05 02:30 +1100, 06 02:15 +1100"},
		{"an interval", "@Every 90m", "Europe/Berlin", "2027-03-28 01:00 +0100", "28 03:30 +0200, 28 05:00 +0200"},
		{"Sunday as 7", "0 9 * * 6-7", "UTC", "2027-01-01 00:00 +0000", "02 09:00 +0000, 03 09:00 +0000, 09 09:00 +0000"},
	} {
		s, err := Timing{Schedule: c.schedule, Timezone: c.zone}.parse()
		if err != nil {
			t.Fatal(c.name, err)
		}
		var got []string
		for next := at(c.after); len(got) <= strings.Count(c.want, ","); {
			next = s.next(next)
			got = append(got, next.In(s.zone).Format("02 15:04 -0700"))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %s", c.name, got, c.want)
		}
	}
}

func TestADailyLineComesOnceEachDayOfAYear(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		zone := rapid.SampledFrom([]string{"Europe/London", "Europe/Dublin", "America/New_York", "America/Santiago", "America/Havana", "Australia/Lord_Howe", "Africa/Casablanca", "Asia/Kathmandu", "Antarctica/Troll"}).Draw(t, "zone")
		line := rapid.SampledFrom([]string{"0", "15", "30", "59"}).Draw(t, "minute") + " " + rapid.SampledFrom([]string{"0", "1", "2", "3", "23"}).Draw(t, "hour") + " * * *"
		s, err := Timing{Schedule: line, Timezone: zone}.parse()
		if err != nil {
			t.Fatal(err)
		}
		day := time.Date(rapid.IntRange(2024, 2045).Draw(t, "year"), 6, 1, 12, 0, 0, 0, s.zone)
		next := s.next(day)
		for i := 1; i < 370; i++ {
			before := next
			if next = s.next(next); next.Day() != time.Date(before.Year(), before.Month(), before.Day()+1, 12, 0, 0, 0, s.zone).Day() {
				t.Fatalf("%v follows %v", next, before)
			}
		}
	})
}
