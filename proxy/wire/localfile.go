package wire

import (
	"io"
	"time"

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
		f.unread, f.err = f.next()
	}
	n := copy(p, f.unread)
	f.unread = f.unread[n:]
	return n, f.err
}

func (f *localFile) next() ([]byte, error) {
	socket := f.client.socket
	_ = socket.SetReadDeadline(socket.deadline()) // On a closed socket the read fails too.
	piece, err := f.client.read()
	_ = socket.SetReadDeadline(time.Time{})
	if err != nil {
		socket.Interrupt() // The rest of the file must never be read as commands.
		// Not wrapped: the end of a connection must not pass for the end of the file.
		return nil, mysql.NewError(mysql.ER_NET_READ_ERROR, "Got an error reading the client's file: "+err.Error())
	}
	if len(piece) == 0 {
		return nil, io.EOF
	}
	return piece, nil
}

// Close reads the rest: the protocol has no way to stop the client.
func (f *localFile) Close() error {
	_, err := io.Copy(io.Discard, f)
	return err
}
