import java.util.concurrent.*;
import java.util.concurrent.locks.*;

/** A thread in each kind of wait, named for it. "holder" has every lock that has a live owner. */
public class Waits {
    interface Body {
        void run() throws Exception;
    }

    static class Inbox {
    }

    static class Gate extends AbstractQueuedSynchronizer {
        @Override
        protected boolean tryAcquire(int unused) {
            if (!compareAndSetState(0, 1))
                return false;
            setExclusiveOwnerThread(Thread.currentThread());
            return true;
        }
    }

    static Thread start(String name, Body body) throws Exception {
        Thread thread = new Thread(() -> {
            try {
                body.run();
            } catch (Exception error) {
                throw new AssertionError(error);
            }
        }, name);
        thread.start();
        while (thread.getState() == Thread.State.RUNNABLE)
            Thread.sleep(2);
        return thread;
    }

    static void waitOn(Object object, long millis) throws Exception {
        synchronized (object) {
            object.wait(millis);
        }
    }

    public static void main(String[] args) throws Exception {
        final long day = TimeUnit.DAYS.toMillis(1);
        Object notified = new Inbox();
        ReentrantLock lock = new ReentrantLock(), abandoned = new ReentrantLock();
        ReadWriteLock written = new ReentrantReadWriteLock(), read = new ReentrantReadWriteLock();
        Gate gate = new Gate();

        start("notified", () -> waitOn(notified, 0));
        Thread holder = start("holder", () -> {
            lock.lock();
            written.writeLock().lock();
            read.readLock().lock();
            gate.acquire(1);
            synchronized (notified) {
                notified.notify();
                Thread.sleep(day);
            }
        });
        start("deserter", abandoned::lock).join();

        start("lock", lock::lock);
        start("tryLock", () -> lock.tryLock(1, TimeUnit.DAYS));
        start("abandoned", abandoned::lock);
        start("behind a writer", () -> written.readLock().lock());
        start("behind a reader", () -> read.writeLock().lock());
        start("own synchronizer", () -> gate.acquire(1));
        start("join", holder::join);
        start("timed join", () -> holder.join(day));
        start("wait on a thread", () -> waitOn(holder, 0));
        start("wait", () -> waitOn(new Inbox(), 0));
        start("take", () -> new LinkedBlockingQueue<Object>().take());
        start("handoff", () -> new SynchronousQueue<Object>().take());
        start("semaphore", () -> new Semaphore(0).acquire());
        start("latch", () -> new CountDownLatch(1).await());
        start("task", () -> new FutureTask<Object>(() -> null).get());
        start("promise", () -> new CompletableFuture<Object>().join());
        start("fork", () -> ForkJoinTask.adapt(() -> {}).get());
        start("park", () -> {
            while (true)
                LockSupport.park();
        });

        ReentrantLock first = new ReentrantLock(), second = new ReentrantLock();
        CountDownLatch taken = new CountDownLatch(1);
        start("patient", () -> {
            first.lock();
            taken.await();
            second.lock();
        });
        start("impatient", () -> {
            second.lock();
            taken.countDown();
            first.tryLock(1, TimeUnit.DAYS);
        });
        while (!second.hasQueuedThreads())
            Thread.sleep(2);
        System.gc();
        System.out.println("ready");
        System.in.read();
    }
}
