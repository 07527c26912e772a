// Package sdkcheck holds the adapters and the fakes to the vendors' own SDKs.
//
// Each SDK has the same conversation with a fake as the adapter does. It must
// read the same reply from the stream, and the fake the same request from both.
// Every field of the adapter's requests must also survive the SDK's own types.
// It is a module of its own, so that Blitz does not depend on the SDKs.
package sdkcheck
