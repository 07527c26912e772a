package host

import (
	"encoding/binary"
	"testing"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// judge runs a confinement's filter on a call of this machine's architecture.
func judge(t *testing.T, c Confinement, call uint32, args ...uint32) uint32 {
	rules := (&supervisor{Confinement: c}).rules()
	var program []bpf.Instruction
	for _, rule := range rules {
		program = append(program, bpf.RawInstruction{Op: rule.Code, Jt: rule.Jt, Jf: rule.Jf, K: rule.K}.Disassemble())
	}
	machine, err := bpf.NewVM(program)
	if err != nil {
		t.Fatal(err)
	}
	data := make([]byte, 64)
	native := rules[1].K
	binary.BigEndian.PutUint32(data, call) // this machine loads words as a packet has them
	binary.BigEndian.PutUint32(data[4:], native)
	for i, arg := range args {
		binary.BigEndian.PutUint32(data[16+8*i:], arg)
	}
	action, err := machine.Run(data)
	if err != nil {
		t.Fatal(err)
	}
	return uint32(action)
}

func TestOnTheMachinesLoopbackNoConnectionSkipsItsCheck(t *testing.T) {
	const fast, refused = unix.MSG_FASTOPEN | unix.MSG_NOSIGNAL, unix.SECCOMP_RET_ERRNO | uint32(unix.EOPNOTSUPP)
	for _, landlock := range []int{2, LandlockUnixSockets} {
		shared := Confinement{Landlock: landlock}
		open := Confinement{Landlock: landlock, Network: true}
		for name, c := range map[string][2]uint32{
			"connect":           {judge(t, shared, unix.SYS_CONNECT), unix.SECCOMP_RET_USER_NOTIF},
			"sendto":            {judge(t, shared, unix.SYS_SENDTO, 3, 0, 0, fast), refused},
			"sendmsg":           {judge(t, shared, unix.SYS_SENDMSG, 3, 0, fast), refused},
			"sendmmsg":          {judge(t, shared, unix.SYS_SENDMMSG, 3, 0, 1, fast), refused},
			"an ordinary send":  {judge(t, shared, unix.SYS_SENDTO, 3, 0, fast, unix.MSG_NOSIGNAL), unix.SECCOMP_RET_ALLOW},
			"with open network": {judge(t, open, unix.SYS_SENDTO, 3, 0, 0, fast), unix.SECCOMP_RET_ALLOW},
		} {
			if c[0] != c[1] {
				t.Errorf("%s under Landlock %d: got %#x, want %#x", name, landlock, c[0], c[1])
			}
		}
	}
}
