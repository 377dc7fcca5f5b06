// Every file of a wheel includes this header, so that the wheel loads with glibc 2.34. Release 2.35 gave hypot a new
// symbol version, which differs only in how it reports errors.
#ifdef __x86_64__
__asm__(".symver hypot, hypot@GLIBC_2.2.5");
#else
__asm__(".symver hypot, hypot@GLIBC_2.17");
#endif
