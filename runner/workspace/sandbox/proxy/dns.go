package proxy

import (
	"context"
	"encoding/binary"
	"io"
	"os"
	"strings"

	"golang.org/x/net/dns/dnsmessage"
)

// answerQueries speaks DNS over TCP until the client stops.
func (f *filter) answerQueries(ctx context.Context, queries io.Reader, replies io.Writer) {
	for {
		var size uint16
		if binary.Read(queries, binary.BigEndian, &size) != nil {
			return
		}
		packet := make([]byte, size)
		var message dnsmessage.Message
		if _, err := io.ReadFull(queries, packet); err != nil || message.Unpack(packet) != nil || len(message.Questions) != 1 {
			return
		}
		packet, err := f.answer(ctx, message.ID, message.Questions[0]).Pack()
		if err != nil {
			return
		}
		if _, err := replies.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(packet))), packet...)); err != nil {
			return
		}
	}
}

func (f *filter) answer(ctx context.Context, id uint16, question dnsmessage.Question) *dnsmessage.Message {
	reply := &dnsmessage.Message{
		Header:    dnsmessage.Header{ID: id, Response: true, RecursionDesired: true, RecursionAvailable: true},
		Questions: []dnsmessage.Question{question},
	}
	name := canonical(question.Name.String())
	if !f.Allows(name) && wantsAnotherHost(question.Type, name) {
		f.refuse(name)
	}
	addresses := f.lookUp(ctx, name)
	if len(addresses) == 0 {
		reply.RCode = dnsmessage.RCodeNameError
	}
	header := dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET}
	for _, ip := range addresses {
		if ip.Is4() && question.Type == dnsmessage.TypeA {
			reply.Answers = append(reply.Answers, dnsmessage.Resource{Header: header, Body: &dnsmessage.AResource{A: ip.As4()}})
		} else if ip.Is6() && question.Type == dnsmessage.TypeAAAA {
			reply.Answers = append(reply.Answers, dnsmessage.Resource{Header: header, Body: &dnsmessage.AAAAResource{AAAA: ip.As16()}})
		}
	}
	return reply
}

// wantsAnotherHost tells a step towards a connection from the questions that many
// programs ask about the machine itself.
func wantsAnotherHost(kind dnsmessage.Type, name string) bool {
	own, _ := os.Hostname()
	isOwn := strings.HasPrefix(name+".", canonical(own)+".") || strings.HasPrefix(name+".", "localhost.")
	return (kind == dnsmessage.TypeA || kind == dnsmessage.TypeAAAA) && !isOwn && CheckHost(name) == nil
}
