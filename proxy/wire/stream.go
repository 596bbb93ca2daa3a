package wire

import (
	"errors"
	"io"
	"sync"
)

const (
	headerSize = 4
	maxFrame   = 1<<24 - 1 // a longer payload is split into frames
	bufferSize = 128 << 10
	flushSize  = bufferSize / 2
)

// ErrPacketTooLarge reports a packet above a Stream's limit. Its rest is unread.
var ErrPacketTooLarge = errors.New("packet too large")

type buffer = [bufferSize]byte

var buffers = sync.Pool{New: func() any { return new(buffer) }}

// Stream reads and writes packets. At rest it holds one small buffer; large ones are borrowed while in use.
// Its reading and writing halves share no state.
type Stream struct {
	conn  io.ReadWriter
	limit int

	own      []byte
	in       []byte // in[next:] is unread
	next     int
	inLoan   *buffer
	lastRead uint8 // sequence number

	out      []byte
	outLoan  *buffer
	start    int // of the packet being written
	sequence uint8
	writeErr error
}

// NewStream returns a stream that keeps a read buffer of the resting size and accepts payloads up to limit.
func NewStream(conn io.ReadWriter, resting, limit int) *Stream {
	own := make([]byte, 0, resting)
	return &Stream{conn: conn, limit: limit, own: own, in: own}
}

// ReadPacket returns the next payload, which is valid until the next read or Rest.
func (s *Stream) ReadPacket() ([]byte, error) {
	frame, err := s.readFrame(s.limit)
	if err != nil || len(frame) < maxFrame {
		return frame, err
	}
	whole := append([]byte(nil), frame...)
	for len(frame) == maxFrame {
		if frame, err = s.readFrame(s.limit - len(whole)); err != nil {
			return nil, err
		}
		whole = append(whole, frame...)
	}
	return whole, nil
}

// peekFrame returns the size of the next frame, and leaves its header unread.
func (s *Stream) peekFrame() (size int, err error) {
	if s.Buffered() < headerSize {
		if err := s.fill(headerSize); err != nil {
			return 0, err
		}
	}
	header := s.in[s.next:][:headerSize]
	s.lastRead = header[3]
	return int(header[0]) | int(header[1])<<8 | int(header[2])<<16, nil
}

// skipPacket drops the frames that are left of a packet, or as many as arrive.
func (s *Stream) skipPacket() {
	for size := maxFrame; size == maxFrame; {
		var err error
		if size, err = s.peekFrame(); err != nil {
			return
		}
		for left := headerSize + size; left > 0 && s.fill(1) == nil; {
			n := min(left, s.Buffered())
			s.next, left = s.next+n, left-n
		}
	}
}

func (s *Stream) readFrame(limit int) ([]byte, error) {
	size, err := s.peekFrame()
	if err != nil {
		return nil, err
	}
	if size > limit {
		return nil, ErrPacketTooLarge
	}
	if s.Buffered() < headerSize+size {
		if err := s.fill(headerSize + size); err != nil {
			return nil, err
		}
	}
	s.next += headerSize + size
	return s.in[s.next-size : s.next : s.next], nil
}

// Await returns once something has arrived.
func (s *Stream) Await() error { return s.fill(1) }

// Buffered is the number of bytes that have arrived and are not yet read.
func (s *Stream) Buffered() int { return len(s.in) - s.next }

func (s *Stream) fill(need int) error {
	for s.Buffered() < need {
		s.makeRoom(need)
		n, err := s.conn.Read(s.in[len(s.in):cap(s.in)])
		s.in = s.in[:len(s.in)+n]
		if err != nil && s.Buffered() < need {
			return err
		}
	}
	return nil
}

// makeRoom moves the unread bytes to the front of a buffer. Buffers grow with what has arrived,
// not with what a header announces.
func (s *Stream) makeRoom(need int) {
	unread, target := s.in[s.next:], s.in[:0]
	full := len(s.in) == cap(s.in)
	switch {
	case full && cap(s.in) < bufferSize:
		s.inLoan = buffers.Get().(*buffer)
		target = s.inLoan[:0]
	case full && s.next == 0:
		target = make([]byte, 0, min(need, 4*cap(s.in)))
	case s.next == 0:
		return
	}
	s.in, s.next = append(target, unread...), 0
}

// Rest gives back the large read buffer, unless it holds unread bytes.
func (s *Stream) Rest() {
	if s.Buffered() > 0 {
		return
	}
	if s.inLoan != nil {
		buffers.Put(s.inLoan)
		s.inLoan = nil
	}
	s.in, s.next = s.own, 0
}

// BeginCommand is Begin for the first packet of an exchange.
func (s *Stream) BeginCommand(command byte) []byte {
	s.sequence = 0
	return append(s.Begin(), command)
}

// Begin starts a packet. Append the payload to the result and pass that to End; without End, nothing is written.
func (s *Stream) Begin() []byte {
	if s.outLoan == nil {
		s.outLoan = buffers.Get().(*buffer)
		s.out = s.outLoan[:0]
	}
	s.start = len(s.out)
	return append(s.out, 0, 0, 0, 0)
}

// End finishes a packet, and writes the buffer out once it is large.
// A write error stays, so checking the last End or Flush of a series is enough.
func (s *Stream) End(packet []byte) error {
	s.Queue(packet)
	if len(s.out) >= flushSize {
		return s.Flush()
	}
	return s.writeErr
}

// Queue is End for a packet that more will follow: it never writes.
func (s *Stream) Queue(packet []byte) {
	payload := packet[s.start+headerSize:]
	if len(payload) < maxFrame {
		s.appendHeader(packet[:s.start], len(payload))
		s.out = packet
		return
	}
	s.out = append(make([]byte, 0, len(packet)+headerSize*(len(payload)/maxFrame)), packet[:s.start]...)
	for size := maxFrame; size == maxFrame; payload = payload[size:] {
		size = min(len(payload), maxFrame)
		s.out = append(s.appendHeader(s.out, size), payload[:size]...)
	}
}

func (s *Stream) appendHeader(dst []byte, size int) []byte {
	dst = append(dst, byte(size), byte(size>>8), byte(size>>16), s.sequence)
	s.sequence++
	return dst
}

// Flush writes all finished packets and gives back the write buffer.
func (s *Stream) Flush() error {
	if s.outLoan == nil {
		return s.writeErr
	}
	if s.writeErr == nil && len(s.out) > 0 {
		_, s.writeErr = s.conn.Write(s.out)
	}
	buffers.Put(s.outLoan)
	s.out, s.outLoan = nil, nil
	return s.writeErr
}
