#include "base/jobs.h"

#include <poll.h>
#include <sys/queue.h>
#include <unistd.h>

#include "base/thread.h"
#include "base/vec.h"

struct job {
    STAILQ_ENTRY(job) link;
    void (*run)(void *), (*done)(void *);
    void *argument;
};

STAILQ_HEAD(job_queue, job);

struct jobs {
    VEC(pthread_t) threads;
    unsigned thread_limit;
    size_t uncollected;
    int wakeup;
    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t has_work;
    struct job_queue waiting, finished;
    bool closing;
};

static void *work(void *argument)
{
    struct jobs *jobs = argument;
    pthread_mutex_lock(&jobs->lock);
    while (!jobs->closing) {
        struct job *job = STAILQ_FIRST(&jobs->waiting);
        if (!job) {
            pthread_cond_wait(&jobs->has_work, &jobs->lock);
            continue;
        }
        STAILQ_REMOVE_HEAD(&jobs->waiting, link);
        pthread_mutex_unlock(&jobs->lock);
        job->run(job->argument);
        pthread_mutex_lock(&jobs->lock);
        STAILQ_INSERT_TAIL(&jobs->finished, job, link);
        wakeup_signal(jobs->wakeup);
    }
    pthread_mutex_unlock(&jobs->lock);
    return NULL;
}

struct jobs *jobs_new(unsigned threads)
{
    struct jobs *jobs = xcalloc(1, sizeof *jobs);
    jobs->thread_limit = MAX(threads, 1);
    jobs->wakeup = wakeup_open();
    pthread_mutex_init(&jobs->lock, NULL);
    pthread_cond_init(&jobs->has_work, NULL);
    STAILQ_INIT(&jobs->waiting);
    STAILQ_INIT(&jobs->finished);
    return jobs;
}

void jobs_free(struct jobs *jobs)
{
    if (!jobs)
        return;
    jobs_finish(jobs);
    pthread_mutex_lock(&jobs->lock);
    jobs->closing = true;
    pthread_cond_broadcast(&jobs->has_work);
    pthread_mutex_unlock(&jobs->lock);
    vec_each (thread, &jobs->threads)
        pthread_join(*thread, NULL);
    vec_free(&jobs->threads);
    close(jobs->wakeup);
    free(jobs);
}

void jobs_submit(struct jobs *jobs, void (*run)(void *), void (*done)(void *), void *argument)
{
    struct job *job = NEW(struct job, .run = run, .done = done, .argument = argument);
    pthread_mutex_lock(&jobs->lock);
    STAILQ_INSERT_TAIL(&jobs->waiting, job, link);
    pthread_cond_signal(&jobs->has_work);
    pthread_mutex_unlock(&jobs->lock);
    if (++jobs->uncollected > jobs->threads.count && jobs->threads.count < jobs->thread_limit)
        vec_push(&jobs->threads, thread_start("hotline-worker", work, jobs));
}

int jobs_fd(const struct jobs *jobs)
{
    return jobs->wakeup;
}

bool jobs_collect(struct jobs *jobs)
{
    if (!jobs->uncollected)
        return false;
    pthread_mutex_lock(&jobs->lock);
    wakeup_clear(jobs->wakeup);
    struct job *job = STAILQ_FIRST(&jobs->finished);
    STAILQ_INIT(&jobs->finished);
    pthread_mutex_unlock(&jobs->lock);

    bool any = job != NULL;
    while (job) {
        struct job *next = STAILQ_NEXT(job, link);
        jobs->uncollected--;
        if (job->done)
            job->done(job->argument);
        free(job);
        job = next;
    }
    return any;
}

void jobs_finish(struct jobs *jobs)
{
    while (jobs->uncollected) {
        poll(&(struct pollfd){.fd = jobs->wakeup, .events = POLLIN}, 1, -1);
        jobs_collect(jobs);
    }
}
