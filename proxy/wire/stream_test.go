package wire

import (
	"bytes"
	"errors"
	"io"
	"testing"
	"testing/iotest"
)

// pipe joins a reader and a writer.
type pipe struct {
	io.Reader
	io.Writer
}

func framed(t testing.TB, payloads ...[]byte) []byte {
	t.Helper()
	var sent bytes.Buffer
	stream := NewStream(&sent, 0, 0)
	for _, payload := range payloads {
		if err := stream.End(append(stream.Begin(), payload...)); err != nil {
			t.Fatal(err)
		}
	}
	if err := stream.Flush(); err != nil {
		t.Fatal(err)
	}
	return sent.Bytes()
}

func TestPacketsOfEverySizeSurviveTheTrip(t *testing.T) {
	var payloads [][]byte
	for i, size := range []int{0, 1, restingBuffer - headerSize, restingBuffer, bufferSize - headerSize, bufferSize, maxFrame - 1, maxFrame, 3, 2*maxFrame + 1, 0} {
		payloads = append(payloads, bytes.Repeat([]byte{byte(i), 1, 2}, size/3+1)[:size])
	}
	stream := NewStream(pipe{Reader: iotest.DataErrReader(bytes.NewReader(framed(t, payloads...)))}, restingBuffer, 1<<30)
	for _, want := range payloads {
		if got, err := stream.ReadPacket(); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("a packet of %d bytes came back with %d: %v", len(want), len(got), err)
		}
		stream.Rest()
	}
	if cap(stream.in) != restingBuffer || stream.inLoan != nil {
		t.Errorf("a stream at rest holds %d bytes", cap(stream.in))
	}
}

func TestLongPayloadIsSplitIntoNumberedFrames(t *testing.T) {
	sent := framed(t, make([]byte, maxFrame))
	if first, last := sent[:headerSize], sent[headerSize+maxFrame:]; string(first) != "\xff\xff\xff\x00" || string(last) != "\x00\x00\x00\x01" {
		t.Errorf("frames start with %q and %q", first, last)
	}
}

func TestAnnouncedSizeAloneTakesNoMemory(t *testing.T) {
	stream := NewStream(pipe{Reader: bytes.NewReader([]byte("\xfe\xff\xff\x00abc"))}, restingBuffer, 1<<30)
	if _, err := stream.ReadPacket(); err == nil || cap(stream.in) > restingBuffer {
		t.Errorf("error %v, with a buffer of %d bytes", err, cap(stream.in))
	}
}

func TestPacketOverTheLimitCanBeSkipped(t *testing.T) {
	for _, limit := range []int{100, maxFrame + 100} {
		stream := NewStream(bytes.NewBuffer(framed(t, make([]byte, maxFrame+200), []byte("next"))), restingBuffer, limit)
		if _, err := stream.ReadPacket(); !errors.Is(err, ErrPacketTooLarge) {
			t.Fatalf("limit %d: %v", limit, err)
		}
		stream.skipPacket()
		if got, err := stream.ReadPacket(); string(got) != "next" {
			t.Errorf("limit %d: got %.20q, %v", limit, got, err)
		}
	}
}

// FuzzPacketReader feeds any bytes to the stream, and each packet to every decoder.
func FuzzPacketReader(f *testing.F) {
	column := UintColumn("id")
	execute := AppendExecute(nil, 1, []Param{IntParam(-1), StringParam([]byte("a'b")), DoubleParam(0.5)})
	f.Add(framed(f, appendColumn(nil, &column), []byte{0, 0, 1, 2, 3, 4, 5, 6, 7, 8}, []byte("\x017"), execute[4:]))
	f.Add(framed(f, appendOK(nil, 0, OK{Info: "done"}, 2), appendError(nil, ErrMalformed), []byte("\x00\x00piece")))
	f.Fuzz(func(t *testing.T, input []byte) {
		whole := NewStream(pipe{Reader: bytes.NewReader(input)}, restingBuffer, 4096)
		trickle := NewStream(pipe{Reader: iotest.OneByteReader(bytes.NewReader(input))}, 8, 4096)
		var header Header
		bindings := NewBindings(3)
		for {
			packet, err := whole.ReadPacket()
			again, errAgain := trickle.ReadPacket()
			if !bytes.Equal(packet, again) || !errors.Is(err, errAgain) {
				t.Fatalf("read at once: %q, %v; byte by byte: %q, %v", packet, err, again, errAgain)
			}
			if err != nil {
				return
			}
			decodeEveryWay(t, packet, &header, &bindings)
			trickle.Rest()
		}
	})
}

func decodeEveryWay(t *testing.T, packet []byte, header *Header, bindings *Bindings) {
	_, _, _ = ParseOK(packet)
	_, _ = ParseColumnCount(packet)
	_, _ = ParsePrepared(packet)
	_ = ParseError(packet)
	if header.Add(packet) == nil {
		header.Columns(Naming{Keyspace: "shop"})
	}
	for _, binary := range []bool{false, true} {
		if row, err := new(RowDecoder).Decode(header, packet, binary); err == nil && len(row) != header.Len() {
			t.Fatalf("%d cells for %d columns", len(row), header.Len())
		}
	}
	params, _, _ := bindings.Bind(packet)
	for _, param := range params {
		param.Value(nil)
		checkLiteralIsOneValue(t, param)
	}
	bindings.Reset()
	bindings.AddLongData(packet, 100)
}
