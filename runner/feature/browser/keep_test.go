package browser

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestANewSeriesRemovesThoseThatAreOld(t *testing.T) {
	top := t.TempDir()
	for _, series := range []struct {
		name string
		days int
	}{{"recent", 29}, {"old", 31}, {"new", 0}} {
		b := &Browser{config: Config{Screenshots: filepath.Join(top, series.name)}}
		then := time.Now().AddDate(0, 0, -series.days)
		if _, err := b.keep([]byte("picture")); err != nil {
			t.Fatal(err)
		}
		os.Chtimes(b.config.Screenshots, then, then)
	}
	if left, _ := os.ReadDir(top); len(left) != 2 || left[0].Name() != "new" || left[1].Name() != "recent" {
		t.Errorf("%v are left", left)
	}
}
