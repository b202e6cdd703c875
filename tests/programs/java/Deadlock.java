import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Three deadlocks: of monitors, of ReentrantLocks, and of both. Two more threads queue behind each.
 * A monitor's owner is recorded in another way if the monitor was made before it was locked, so one
 * of the two has been waited on.
 */
public class Deadlock {
    static class Ledger {
    }

    static void holding(Object lock, Runnable body) {
        if (lock instanceof ReentrantLock) {
            ((ReentrantLock) lock).lock();
            body.run();
        } else {
            synchronized (lock) {
                body.run();
            }
        }
    }

    static Thread start(String name, Runnable body) {
        Thread thread = new Thread(body, name);
        thread.start();
        return thread;
    }

    static void meet(CountDownLatch both) {
        both.countDown();
        while (both.getCount() > 0)
            Thread.yield();
    }

    static void cross(CountDownLatch both, Object held, Object wanted) {
        holding(held, () -> {
            meet(both);
            holding(wanted, () -> {});
        });
    }

    static void awaitBlocked(Thread... threads) throws Exception {
        for (Thread thread : threads)
            while (thread.getState() != Thread.State.BLOCKED
                    && thread.getState() != Thread.State.WAITING)
                Thread.sleep(5);
    }

    static void jam(String name, Object first, Object second) throws Exception {
        CountDownLatch both = new CountDownLatch(2);
        Runnable nothing = () -> {};

        awaitBlocked(start(name + " left", () -> cross(both, first, second)),
                     start(name + " right", () -> cross(both, second, first)));
        awaitBlocked(start(name + " behind left", () -> holding(first, nothing)),
                     start(name + " behind right", () -> holding(second, nothing)));
    }

    public static void main(String[] args) throws Exception {
        Object inflated = new Ledger();

        synchronized (inflated) {
            inflated.wait(1);
        }
        jam("monitors", inflated, Deadlock.class);
        jam("locks", new ReentrantLock(), new ReentrantLock(true));
        jam("mixed", new Object(), new ReentrantLock());
        System.gc();
        System.out.println("ready");
        System.in.read();
    }
}
