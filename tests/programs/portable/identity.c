/* Prints its environment and its groups. */
#include <stdio.h>
#include <unistd.h>

int main(void)
{
	gid_t groups[16];
	int count = getgroups(16, groups);

	for (char **variable = environ; *variable; variable++)
		puts(*variable);
	printf("groups");
	for (int i = 0; i < count; i++)
		printf(" %u", groups[i]);
	putchar('\n');
	return 0;
}
