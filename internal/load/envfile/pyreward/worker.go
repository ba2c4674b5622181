package pyreward

import (
	"bufio"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/gymd-dev/gymd/envcore"
)

//go:embed worker.py
var workerSource string

// outputGrace bounds the wait for a worker's last output, which a stray process could hold open.
const outputGrace = 500 * time.Millisecond

const maxLogLine = 64 << 10

// A worker is one Python process, in a process group of its own.
type worker struct {
	kill     context.CancelFunc
	requests *os.File
	replies  *json.Decoder

	ended  chan struct{}
	status error // set before ended closes
}

type reply struct {
	Signature
	Value *float64 `json:"value"`
	Bad   string   `json:"bad"`
	Error string   `json:"error"`
}

// startWorker starts a process that lasts until ctx ends or it is killed.
func startWorker(ctx context.Context, config Config, running *sync.WaitGroup) (_ *worker, err error) {
	var readers, writers [3]*os.File
	for i := range readers {
		if err == nil {
			readers[i], writers[i], err = os.Pipe()
		}
	}
	requests, replies, output := writers[0], readers[1], readers[2]
	defer closeAll(readers[0], writers[1], writers[2])

	ctx, kill := context.WithCancel(ctx)
	cmd := exec.CommandContext(ctx, config.Interpreter, "-B", "-u", "-c", workerSource)
	cmd.Dir, cmd.Env = config.Dir, append([]string{}, config.Env...) // nil would mean all of ours
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = writers[2], writers[2], []*os.File{readers[0], writers[1]}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		kill()
		closeAll(requests, replies, output)
		return nil, err
	}
	w := &worker{kill: kill, requests: requests, replies: json.NewDecoder(replies), ended: make(chan struct{})}
	running.Go(func() {
		logLines(output, config)
		closeAll(output)
	})
	running.Go(func() {
		w.status = cmd.Wait()
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // the group is usually empty by now
		_ = output.SetReadDeadline(time.Now().Add(outputGrace))
		close(w.ended)
		select { // a last reply may still be unread
		case <-ctx.Done():
		case <-time.After(outputGrace):
		}
		kill()
		closeAll(requests, replies)
	})
	return w, nil
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close() // a pipe has nothing to flush
	}
}

func logLines(output io.Reader, config Config) {
	for lines := bufio.NewReaderSize(output, maxLogLine); ; {
		line, err := lines.ReadSlice('\n')
		if text := strings.TrimRight(string(line), "\r\n"); text != "" {
			config.Logger.Info("the reward printed", "text", config.Conceal(text))
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return
		}
	}
}

func (w *worker) hasEnded() bool {
	select {
	case <-w.ended:
		return true
	default:
		return false
	}
}

// ask sends one request. After an error the worker has ended.
func (w *worker) ask(ctx context.Context, request []byte, timeout time.Duration) (r reply, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fault(envcore.ReasonTimeout, fmt.Sprintf("it took longer than %v", timeout)))
	defer cancel()
	spare := context.AfterFunc(ctx, w.kill)
	if _, err = w.requests.Write(append(slices.Clip(request), '\n')); err == nil {
		err = w.replies.Decode(&r)
	}
	if !spare() {
		<-w.ended
		return reply{}, context.Cause(ctx)
	} else if err != nil {
		return reply{}, w.explain(err)
	}
	return r, nil
}

// explain prefers the process's own exit status, which follows its pipes' closing, to the pipe's error.
func (w *worker) explain(pipeErr error) error {
	defer time.AfterFunc(outputGrace, w.kill).Stop()
	if <-w.ended; w.status != nil {
		return fmt.Errorf("its Python ended: %w", w.status)
	}
	return fmt.Errorf("its Python ended with no reply: %w", pipeErr)
}
