import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.ReentrantLock;

/** On a line of input, takes a monitor and a ReentrantLock in opposite orders. */
public class Ledger {
    static final Object accounts = new Object();
    static final ReentrantLock stock = new ReentrantLock();
    static final CyclicBarrier each = new CyclicBarrier(3);

    static void meet() {
        try {
            each.await();
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
    }

    static void pay() {
        stock.lock();
        meet();
        synchronized (accounts) { accounts.notify(); } // pays
    }

    static void ship() {
        synchronized (accounts) {
            meet();
            stock.lock(); // ships
        }
    }

    static void report() {
        stock.lock();
    }

    public static void main(String[] args) throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(8);
        for (int i = 0; i < 8; i++)
            pool.submit(() -> {}).get();
        System.out.println("ready");
        System.in.read();
        new Thread(Ledger::pay, "payments").start();
        new Thread(Ledger::ship, "shipping").start();
        meet();
        for (int i = 0; i < 6; i++)
            new Thread(Ledger::report, "report-" + i).start();
        while (stock.getQueueLength() < 7)
            Thread.sleep(10);
        System.out.println("hung");
    }
}
