// Package adk joins Blitz and Google's Agent Development Kit, both ways.
//
// [Tool], [Toolset] and [SubAgent] bring ADK's tools and agents into a session,
// behind its gate and under its caps. [NewAgent] makes Blitz an agent that any
// ADK tree can hold. An ADK model needs only runner.Config.LLM, and a plugin
// runner.Config.ADKPlugins.
//
// All of these are code in your own process, which no sandbox confines. Blitz
// decides whether a call runs and pays for the steps; it cannot stop a function
// that does something other than it says, or that ignores its context.
//
// # Plugins
//
// A plugin sees the steps and calls of every agent, with secrets masked.
//
//   - BeforeToolCallback may change the arguments, which are then decided anew.
//     An error, or a result with "error", refuses the call. Any other result is
//     used in place of running the tool, once the call is allowed. With this
//     callback, calls run one at a time.
//   - AfterToolCallback and OnToolErrorCallback may replace the result of a call
//     that ran. It is masked, bounded and checked like the tool's own.
//   - BeforeModelCallback gets the messages since the last reply, not the whole
//     history. It may give a reply, which counts as a step.
//   - AfterModelCallback and OnModelErrorCallback may give a reply too. What the
//     model cost is still charged, and the calls of any reply pass the gate.
//   - The other callbacks watch. They run again each time a check sends the agent back.
//
// A plugin that changes a request, a prompt or an event ends the turn as blocked,
// since these come from the transcript, and so does an error outside a call.
// ADK's session state lasts for the run. There are no artifacts and no memory.
package adk
