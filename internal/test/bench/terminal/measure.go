package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/gymd-dev/gymd/internal/test/bench/rig"
)

const samples = 51

// The indexes of the tasks in tasksDir.
const bareTask, taskWithFiles = 0, 1

// bash runs a command that must succeed.
func bash(conn rig.Socket, command string) error {
	const step = `{"type":"step","data":{"type":"call_tool","tool_name":"bash","arguments":{"command":%q}}}`
	return conn.Ask(fmt.Sprintf(step, command+" && echo $((6 * 7))-done"), "42-done")
}

// open connects, resets, and runs one command.
func open(s *rig.Server, task int) (rig.Socket, error) {
	conn, err := s.Dial("/ws")
	if err == nil {
		err = conn.Ask(fmt.Sprintf(`{"type":"reset","data":{"task_index":%d}}`, task), `"observation"`)
	}
	if err == nil {
		err = bash(conn, "true")
	}
	return conn, err
}

// firstCommand measures from dialling to the command's output.
func firstCommand(task int) func(*rig.Server) (float64, error) {
	return func(s *rig.Server) (float64, error) {
		var conns []rig.Socket // are closed afterwards, so that no start meets an earlier episode's end
		defer func() { closeAll(conns) }()
		return median(func() error {
			conn, err := open(s, task)
			if err == nil {
				conns = append(conns, conn)
			}
			return err
		})
	}
}

// builtinCommand counts a whole round trip as added, since the command itself takes microseconds.
func builtinCommand(s *rig.Server) (float64, error) {
	conn, err := open(s, bareTask)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	return median(func() error { return bash(conn, "true") })
}

// fork measures a request for one copy of 100 files of 100 KB.
func fork(s *rig.Server) (float64, error) {
	conn, err := open(s, bareTask)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	if err := bash(conn, "head -c 10000000 /dev/urandom | split -b 100000"); err != nil {
		return 0, err
	}
	return median(func() error { return conn.Ask(`{"type":"fork","data":{"n":1}}`, "session_ids") })
}

// idleMemory returns the megabytes that each of many episodes adds, to the server's processes and to the kernel.
func idleMemory(s *rig.Server) (float64, error) {
	var conns []rig.Socket
	defer func() { closeAll(conns) }()
	before := s.Memory("Pss") + kernelMemory()
	for range *idleEpisodes {
		conn, err := open(s, bareTask)
		if err != nil {
			return 0, err
		}
		conns = append(conns, conn)
		go func() { _, _, _ = conn.ReadMessage() }() // it answers pings until it is closed
	}
	return (s.Memory("Pss") + kernelMemory() - before) / 1e6 / float64(*idleEpisodes), nil
}

// kernelMemory returns the bytes that the whole machine spends on such things as namespaces, mounts and page tables.
func kernelMemory() (total float64) {
	text := rig.ReadProc("/proc/meminfo")
	for _, line := range []string{"Slab", "KernelStack", "PageTables", "Percpu"} {
		var kibibytes float64
		_, rest, _ := strings.Cut(text, "\n"+line+":")
		_, _ = fmt.Sscan(rest, &kibibytes) // a kernel may lack a line
		total += kibibytes * 1024
	}
	return total
}

func closeAll(conns []rig.Socket) {
	for _, conn := range conns {
		_ = conn.Close()
	}
}

// median returns milliseconds.
func median(do func() error) (float64, error) {
	times := make([]time.Duration, samples)
	for i := range times {
		began := time.Now()
		if err := do(); err != nil {
			return 0, err
		}
		times[i] = time.Since(began)
	}
	return rig.Median(times).Seconds() * 1000, nil
}
