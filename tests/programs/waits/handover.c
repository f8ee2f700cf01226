/* A thread waits long for a mutex, and ends as soon as it has it. */
#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static __attribute__((noipa)) int hand_over(void)
{
    return pthread_mutex_unlock(&mutex) + 1;
}

static void *await_mutex(void *unused)
{
    pthread_mutex_lock(&mutex);
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_mutex_lock(&mutex);
    pthread_create(&thread, NULL, await_mutex, NULL);
    usleep(500000);
    hand_over();
    return pthread_join(thread, NULL);
}
