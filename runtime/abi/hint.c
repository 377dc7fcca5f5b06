// Scores a dtype against a type hint. A caller adds up the scores of all the arguments, and takes the best instance.
#include "runtime/abi/hint.h"

// An array's dtype outweighs a typed number's, which outweighs a literal's. SAME_KIND is for a dtype that differs from
// the hint's, when both are floats or neither is.
enum { SAME_KIND = 50, LITERAL_MATCH = 100, NUMBER_MATCH = 1000, ARRAY_MATCH = 1000000 };

int ndt_hint_score(ndt_type_hint hint, ndt_dtype dtype, bool is_scalar) {
    static const ndt_dtype preference[] = {NDT_C64, NDT_C128, NDT_BOOL, NDT_U8,  NDT_I8,  NDT_U16, NDT_I16, NDT_BF16,
                                           NDT_F16, NDT_U32,  NDT_U64,  NDT_I32, NDT_F32, NDT_I64, NDT_F64};
    if (hint.dtype == NDT_STRUCT || dtype == NDT_STRUCT || (hint.is_number && !is_scalar)) return 0;
    if (dtype == hint.dtype) {
        if (!hint.exact) return LITERAL_MATCH;
        return hint.is_number ? NUMBER_MATCH : ARRAY_MATCH;
    }
    // A complex parameter is the last choice for a real argument, and the only one that can take a complex argument.
    if (ndt_is_complex(hint.dtype) && !ndt_is_complex(dtype)) return 0;
    int rank = 0;
    while (preference[rank] != dtype) rank++;
    if (ndt_is_complex(dtype)) return rank + (ndt_is_complex(hint.dtype) ? SAME_KIND : 0);
    return rank + ((ndt_dtypes[dtype].kind == 'f') == (ndt_dtypes[hint.dtype].kind == 'f') ? SAME_KIND : 0);
}
