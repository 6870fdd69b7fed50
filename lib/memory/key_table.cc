#include "memory/key_table.h"

namespace ronic::memory {

const char* describe(Denial denial) {
    switch (denial) {
        case Denial::kNone:
            return "is granted";
        case Denial::kUnknownKey:
            return "names no registered memory";
        case Denial::kOtherDomain:
            return "belongs to another protection domain";
        case Denial::kNoRight:
            return "lacks the access right";
        case Denial::kOutOfRange:
            return "does not cover the range";
    }
    return "";
}

}  // namespace ronic::memory
