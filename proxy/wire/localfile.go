package wire

import (
	"errors"
	"io"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// LocalFile asks the client for the file of a LOAD DATA LOCAL statement. Close the file before replying.
// It overwrites the payload of the present command.
func (c *Client) LocalFile(name string) (io.ReadCloser, error) {
	c.stream.Queue(append(append(c.stream.Begin(), mysql.LocalInFile_HEADER), name...))
	if err := c.stream.Flush(); err != nil {
		return nil, err
	}
	return &localFile{client: c}, nil
}

type localFile struct {
	client *Client
	unread []byte
	err    error
}

func (f *localFile) Read(p []byte) (int, error) {
	if len(f.unread) == 0 && f.err == nil {
		f.unread, f.err = f.client.read()
		switch {
		case errors.Is(f.err, io.EOF): // A client that vanishes has not sent a whole file.
			f.err = io.ErrUnexpectedEOF
		case f.err == nil && len(f.unread) == 0:
			f.err = io.EOF
		}
		if f.err != nil && !errors.Is(f.err, io.EOF) {
			f.client.socket.Interrupt() // The rest of the file must never be read as commands.
		}
	}
	n := copy(p, f.unread)
	f.unread = f.unread[n:]
	return n, f.err
}

// Close reads the rest: the protocol has no way to stop the client.
func (f *localFile) Close() error {
	_, err := io.Copy(io.Discard, f)
	return err
}
