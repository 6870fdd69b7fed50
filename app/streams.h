// What this process does with the descriptors that it inherited.
#pragma once

namespace ronic::app {

// Keeps our own descriptors off the number of a standard stream that is closed. A command that we
// run still finds it closed.
void reserve_standard_streams();

// The other end of the command's pipes must see them close when the command closes them.
void release_input_and_output();

// All but the standard streams and `kept`.
void close_other_descriptors(int kept);

}  // namespace ronic::app
