// Dashboard shows Parley's jobs as they change. It goes on where it was after a restart of the daemon.
//
//	go run .          a live table in a terminal, and a line for each change in a pipe
//	go run . -once    the table as it is now
package main

// The types in parley.go are generated from the bundled schema.
//go:generate npx quicktype@26.0.0 --quiet --src-lang schema --lang go --just-types-and-package --package main --top-level Parley --out parley.go ../../schemas/bundle.json

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
)

const (
	shownJobs      = 25
	methodNotFound = -32601
)

type dashboard struct {
	jobs   []Job  // the newest first
	cursor *int64 // that of the last change, or nil before the first subscription
	once   bool
	isLive bool
}

func main() {
	log.SetFlags(0)
	once := flag.Bool("once", false, "print the jobs as they are now, and exit")
	flag.Parse()
	info, err := os.Stdout.Stat()
	board := dashboard{once: *once, isLive: err == nil && info.Mode()&os.ModeCharDevice != 0 && !*once}
	for {
		var refusal *Refusal
		switch err := board.follow(); {
		case err == nil:
			return
		case errors.As(err, &refusal) && refusal.Data.ErrorType == "cursor_too_old":
			board.cursor = nil
		case refusal != nil || board.once:
			log.Fatal(err)
		default: // the daemon is away
			time.Sleep(250 * time.Millisecond)
		}
	}
}

// follow shows the jobs until the connection is lost.
func (d *dashboard) follow() error {
	client, err := Connect()
	if err != nil {
		return err
	}
	defer client.Close()

	// Subscribe first and list afterwards, so that no change falls between the two.
	var subscribed Subscribed
	var refusal *Refusal
	err = client.Call("jobs.subscribe", SubscribeParams{After: d.cursor}, &subscribed)
	if errors.As(err, &refusal) && refusal.Code == methodNotFound {
		log.Print("This daemon is too old to send changes.")
		d.once = true
	} else if err != nil {
		return err
	}
	if d.cursor == nil {
		var list JobList
		if err := client.Call("jobs.list", map[string]int{"limit": shownJobs}, &list); err != nil {
			return err
		}
		d.jobs = list.Jobs
		d.draw()
	}
	d.cursor = &subscribed.Cursor

	for !d.once {
		change, err := client.NextChange()
		if err != nil {
			return err
		}
		d.cursor = &change.Cursor
		d.update(change.Job)
		if d.isLive {
			d.draw()
		} else {
			fmt.Printf("%d\t%s\n", change.Cursor, row(change.Job))
		}
	}
	return nil
}

func (d *dashboard) update(job Job) {
	d.jobs = append(slices.DeleteFunc(d.jobs, func(each Job) bool { return each.JobID == job.JobID }), job)
	slices.SortFunc(d.jobs, func(a, b Job) int { return cmp.Compare(b.CreatedAt+b.JobID, a.CreatedAt+a.JobID) })
	d.jobs = d.jobs[:min(len(d.jobs), shownJobs)]
}

func (d *dashboard) draw() {
	if d.isLive {
		fmt.Print("\x1b[H\x1b[2J")
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Job\tKind\tAgent\tStatus\tDoing")
	for _, job := range d.jobs {
		fmt.Fprintln(table, row(job))
	}
	table.Flush()
}

func row(job Job) string {
	cells := []string{job.JobID, job.Kind, job.Agent, string(job.Status), job.Activity}
	for place, cell := range cells {
		cells[place] = strings.Map(printable, cell)
	}
	return strings.Join(cells, "\t")
}

// printable keeps what an agent says from driving the terminal.
func printable(character rune) rune {
	if unicode.IsControl(character) {
		return ' '
	}
	return character
}
