// Included in every file of a wheel, so that it loads with glibc 2.34. Release 2.35 gave hypot a new symbol version,
// which differs only in how it reports errors.
#ifdef __x86_64__
__asm__(".symver hypot, hypot@GLIBC_2.2.5");
#else
__asm__(".symver hypot, hypot@GLIBC_2.17");
#endif
